// Times that count from a date, as NetCDF files hold them: "hours since 1800-01-01".
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Changes the times from one such unit to another. The calendar is one of the CF conventions, or NULL for the
// standard one. False if any of the three texts is something else.
bool convert_times(double *times, int64_t count, const char *from, const char *to, const char *calendar);

// Whether two names, which may be NULL, count the days since 1582 alike.
bool calendars_agree(const char *first, const char *second);
