// Text from a stranger's file, made fit to show.
#pragma once

// Valid UTF-8 with U+FFFD in place of each character that a terminal would obey rather than show, or that
// reorders its neighbours. One stands for one, so a caret keeps its column. The caller frees the result.
char *printable_line(const char *text);

// The same, but newlines and tabs stay.
char *printable_lines(const char *text);

// JSON of the same value, with those characters escaped. The text must be valid UTF-8.
char *printable_json(const char *json);
