// Times that count from a date, as NetCDF files hold them: "hours since 1800-01-01".
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Changes the times from one such unit to another, in the standard calendar: Julian until October 1582, and
// Gregorian after it. False if either text is something else.
bool convert_times(double *times, int64_t count, const char *from, const char *to);
