#include "runtime/data/calendar.h"

#include <glib.h>

typedef struct {
  double seconds; // in one unit
  double origin;  // in seconds, from the start of the Julian day count
} TimeUnit;

// The Julian day number. Years begin in March, so that a leap day is their last.
static int64_t day_number(int64_t year, int64_t month, int64_t day) {
  bool is_gregorian = (year * 100 + month) * 100 + day >= 15821015;
  int64_t years = year + 4800 - (month < 3), months = (month + 9) % 12;
  int64_t days = day + (153 * months + 2) / 5 + 365 * years + years / 4;
  return is_gregorian ? days - years / 100 + years / 400 - 32045 : days - 32083;
}

static bool parse_unit(const char *text, TimeUnit *unit) {
  static const char PATTERN[] = "^(second|minute|hour|day)s? since (\\d{1,4})-(\\d\\d?)-(\\d\\d?)"
                                "(?:[ T](\\d\\d?):(\\d\\d?)(?::([\\d.]+))?)? ?(?:Z|UTC)?$";
  g_autoptr(GRegex) pattern = g_regex_new(PATTERN, 0, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (!g_utf8_validate(text, -1, NULL) || !g_regex_match(pattern, text, 0, &match))
    return false;
  double parts[6];
  for (int i = 0; i < 6; i++) {
    g_autofree char *part = g_match_info_fetch(match, 2 + i);
    parts[i] = part ? g_ascii_strtod(part, NULL) : 0;
  }
  unit->seconds = *text == 's' ? 1 : *text == 'm' ? 60 : *text == 'h' ? 3600 : 86400;
  double days = (double)day_number((int64_t)parts[0], (int64_t)parts[1], (int64_t)parts[2]);
  unit->origin = ((days * 24 + parts[3]) * 60 + parts[4]) * 60 + parts[5];
  return true;
}

bool convert_times(double *times, int64_t count, const char *from, const char *to) {
  TimeUnit old, new;
  if (!from || !to || !parse_unit(from, &old) || !parse_unit(to, &new))
    return false;
  for (int64_t i = 0; i < count; i++)
    times[i] = (times[i] * old.seconds + (old.origin - new.origin)) / new.seconds;
  return true;
}
