#include "tools/report/metric_names.h"

#include <glib.h>

const MetricName METRIC_NAMES[] = {{"relative_l2", "relative L2", 0},
                                   {"mse", "MSE", 2},
                                   {"mse_in_t", "MSE, In-t", 2},
                                   {"mse_out_t", "MSE, Out-t", 2},
                                   {"mse_low", "MSE, low k", 2},
                                   {"mse_middle", "MSE, middle k", 2},
                                   {"mse_high", "MSE, high k", 2},
                                   {"vrmse", "VRMSE", 0},
                                   {"max_error", "max error", 1},
                                   {"correlation", "correlation", 0},
                                   {"mean_drift", "drift of mean", 1},
                                   {"spread", "spread", 1},
                                   {0}};

bool has_metric(const json_t *metrics, const char *key) {
  return g_str_has_suffix(key, "_t") ? json_is_number(json_object_get(metrics, "mse_out_t"))
                                     : json_object_get(metrics, key) != NULL;
}

json_t *of_persistence(const json_t *metrics, const char *key) {
  g_autofree char *twin = g_strconcat("persistence_", key, NULL);
  return json_object_get(metrics, twin);
}
