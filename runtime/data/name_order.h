// The order of numbered files and groups.
#pragma once

// As strcmp, but a run of digits counts as its number, however many zeros lead it. It may have decimals, as
// in "t0.25.h5", unless it follows a point itself, as in "air.2013.10.nc".
int compare_names(const char *first, const char *second);
