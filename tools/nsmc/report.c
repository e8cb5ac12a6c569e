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

static int64_t count_in(const json_t *metrics, const char *key) {
  return json_integer_value(json_object_get(metrics, key));
}

static void print_figure(const json_t *figure) {
  if (json_is_number(figure))
    printf(" %12.4g", json_number_value(figure));
  else
    printf(" %12s", "missing");
}

static void print_row(const json_t *metrics, const char *title, const char *key) {
  g_autofree char *other = g_strconcat("persistence_", key, NULL);
  printf("%-12s", title);
  print_figure(json_object_get(metrics, key));
  print_figure(json_object_get(metrics, other));
  putchar('\n');
}

void print_metrics(const json_t *metrics) {
  int64_t trajectories = count_in(metrics, "trajectories"), frames = count_in(metrics, "frames");
  printf("%s %s", with_commas(trajectories).text, trajectories == 1 ? "trajectory" : "trajectories");
  if (count_in(metrics, "windows") > 1)
    printf(" of %s windows", with_commas(count_in(metrics, "windows")).text);
  printf(", %s predicted frame%s each\n", with_commas(frames).text, frames == 1 ? "" : "s");
  printf("%-12s %12s %12s\n", "", "model", "persistence");
  print_row(metrics, "relative L2", "relative_l2");
  print_row(metrics, "MSE", "mse");
  if (json_is_number(json_object_get(metrics, "mse_out_t"))) {
    print_row(metrics, "MSE, In-t", "mse_in_t");
    print_row(metrics, "MSE, Out-t", "mse_out_t");
  }
  if (json_object_get(metrics, "spread"))
    printf("%-12s %12.4g\n", "spread", json_number_value(json_object_get(metrics, "spread")));
}
