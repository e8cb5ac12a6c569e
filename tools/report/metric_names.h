// The rows of a table of metrics, on a terminal or a page.
#pragma once

#include <jansson.h>
#include <stdbool.h>

typedef struct {
  const char *key, *title;
  int power; // of the field's unit that it has
} MetricName;

// It ends with a key of NULL.
extern const MetricName METRIC_NAMES[];

// In-t and Out-t count only if some frames were not seen in training.
bool has_metric(const json_t *metrics, const char *key);
// The figure's twin for persistence, or NULL.
json_t *of_persistence(const json_t *metrics, const char *key);
