#include "runtime/data/calendar.h"

#include <glib.h>

typedef struct {
  double seconds; // in one unit
  double origin;  // in seconds, from day 0 of the calendar
} TimeUnit;

typedef enum {
  CALENDAR_STANDARD, // Julian until October 1582, and Gregorian after it
  CALENDAR_GREGORIAN,
  CALENDAR_JULIAN,
  CALENDAR_NO_LEAP,
  CALENDAR_ALL_LEAP,
  CALENDAR_EQUAL_MONTHS,
  CALENDAR_UNKNOWN,
} Calendar;

static Calendar calendar_called(const char *name) {
  static const char *const NAMES[CALENDAR_UNKNOWN][2] = {
      [CALENDAR_STANDARD] = {"standard", "gregorian"},
      [CALENDAR_GREGORIAN] = {"proleptic_gregorian"},
      [CALENDAR_JULIAN] = {"julian"},
      [CALENDAR_NO_LEAP] = {"noleap", "365_day"},
      [CALENDAR_ALL_LEAP] = {"all_leap", "366_day"},
      [CALENDAR_EQUAL_MONTHS] = {"360_day"},
  };
  for (Calendar calendar = CALENDAR_STANDARD; name && calendar < CALENDAR_UNKNOWN; calendar++)
    for (int i = 0; i < 2 && NAMES[calendar][i]; i++)
      if (g_ascii_strcasecmp(name, NAMES[calendar][i]) == 0)
        return calendar;
  return name ? CALENDAR_UNKNOWN : CALENDAR_STANDARD;
}

bool calendars_agree(const char *first, const char *second) {
  Calendar a = calendar_called(first), b = calendar_called(second);
  return a == b || MAX(a, b) == CALENDAR_GREGORIAN;
}

// In real calendars, the Julian day number. Years begin in March, so that a leap day is their last.
static int64_t day_number(Calendar calendar, int64_t year, int64_t month, int64_t day) {
  if (calendar == CALENDAR_EQUAL_MONTHS)
    return (year * 12 + month) * 30 + day;
  int64_t years = year + 4800 - (month < 3), months = (month + 9) % 12;
  int64_t days = day + (153 * months + 2) / 5 + 365 * years;
  if (calendar == CALENDAR_NO_LEAP || calendar == CALENDAR_ALL_LEAP)
    return calendar == CALENDAR_NO_LEAP ? days : days + years;
  days += years / 4;
  bool is_gregorian = calendar == CALENDAR_GREGORIAN ||
                      (calendar == CALENDAR_STANDARD && (year * 100 + month) * 100 + day >= 15821015);
  return is_gregorian ? days - years / 100 + years / 400 - 32045 : days - 32083;
}

static bool parse_unit(const char *text, Calendar calendar, TimeUnit *unit) {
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
  double days = (double)day_number(calendar, (int64_t)parts[0], (int64_t)parts[1], (int64_t)parts[2]);
  unit->origin = ((days * 24 + parts[3]) * 60 + parts[4]) * 60 + parts[5];
  return true;
}

bool convert_times(double *times, int64_t count, const char *from, const char *to, const char *calendar) {
  TimeUnit old, new;
  Calendar kind = calendar_called(calendar);
  if (!from || !to || kind == CALENDAR_UNKNOWN || !parse_unit(from, kind, &old) ||
      !parse_unit(to, kind, &new))
    return false;
  for (int64_t i = 0; i < count; i++)
    times[i] = (times[i] * old.seconds + (old.origin - new.origin)) / new.seconds;
  return true;
}
