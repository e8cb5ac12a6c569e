#include "tools/nsmc/report.h"

#include "runtime/files/json.h"

#include <inttypes.h>
#include <stdio.h>

Figure with_commas(int64_t count) {
  char digits[24];
  int length = g_snprintf(digits, sizeof digits, "%" PRId64, count);
  Figure figure = {0};
  char *out = figure.text;
  for (int i = 0; i < length; i++) {
    if (i > 0 && (length - i) % 3 == 0)
      *out++ = ',';
    *out++ = digits[i];
  }
  return figure;
}

Figure with_prefix(int64_t amount) {
  static const char *const PREFIXES[] = {"", "k", "M", "G", "T", "P", "E"};
  double scaled = (double)amount;
  int prefix = 0;
  for (; scaled >= 999.5; prefix++)
    scaled /= 1000;
  Figure figure;
  g_snprintf(figure.text, sizeof figure.text, "%.3g %s", scaled, PREFIXES[prefix]);
  return figure;
}

GString *format_json(const json_t *value) {
  return g_string_append_c(json_to_text(value, JSON_INDENT(2) | JSON_REAL_PRECISION(9)), '\n');
}

void print_json(const json_t *value) {
  g_autoptr(GString) text = format_json(value);
  fputs(text->str, stdout);
}

void print_metrics(const Metrics *metrics) {
  printf("%s %s, %s predicted frame%s each\n", with_commas(metrics->trajectories).text,
         metrics->trajectories == 1 ? "trajectory" : "trajectories", with_commas(metrics->frames).text,
         metrics->frames == 1 ? "" : "s");
  printf("%-12s %12s %12s\n", "", "model", "persistence");
  printf("%-12s %12.4g %12.4g\n", "relative L2", metrics->model.relative_l2,
         metrics->persistence.relative_l2);
  printf("%-12s %12.4g %12.4g\n", "MSE", metrics->model.mse, metrics->persistence.mse);
}
