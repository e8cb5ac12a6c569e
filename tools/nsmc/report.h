// Results as they appear on standard output.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

// Numbers for people, returned by value to go straight into printf.
typedef struct {
  char text[32];
} Figure;

Figure with_commas(int64_t count);  // "1,127,233"
Figure with_prefix(int64_t amount); // "1.13 M", for a unit to follow

// Indented, with a final newline. The caller frees it.
GString *format_json(const json_t *value);
void print_json(const json_t *value);

// To four digits, or more just below 1, where correlations lie; "missing" for null, and empty for NULL.
Figure figure_of(const json_t *number);

// A table of the model beside persistence, and one of the fields if there are several.
void print_metrics(const json_t *metrics);
