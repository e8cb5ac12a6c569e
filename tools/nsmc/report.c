#include "tools/nsmc/report.h"

#include "compiler/ir/printable.h"
#include "runtime/files/json.h"
#include "tools/nsmc/terminal.h"
#include "tools/report/metric_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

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
  GString *text = json_to_text(value, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
  g_autofree char *shown = printable_json(text->str);
  return g_string_append_c(g_string_assign(text, shown), '\n');
}

void print_json(const json_t *value) {
  g_autoptr(GString) text = format_json(value);
  fputs(text->str, stdout);
}

static int64_t count_in(const json_t *metrics, const char *key) {
  return json_integer_value(json_object_get(metrics, key));
}

// ---- Metrics

Figure figure_of(const json_t *number) {
  Figure figure = {0};
  double value = json_number_value(number);
  if (json_is_number(number))
    g_snprintf(figure.text, sizeof figure.text, "%.*g", value > 0.999 && value < 1 ? 7 : 4, value);
  else if (number)
    strcpy(figure.text, "missing");
  return figure;
}

static void print_fields(const json_t *fields) {
  enum { MOST_ROWS = 12 };
  printf("\n%12s %12s %12s %12s %12s  field\n", "relative L2", "persistence", "MSE", "VRMSE", "max error");
  for (size_t i = 0; i < MIN(json_array_size(fields), MOST_ROWS); i++) {
    const json_t *field = json_array_get(fields, i);
    const json_t *row[] = {json_object_get(field, "relative_l2"), of_persistence(field, "relative_l2"),
                           json_object_get(field, "mse"), json_object_get(field, "vrmse"),
                           json_object_get(field, "max_error")};
    for (size_t column = 0; column < G_N_ELEMENTS(row); column++)
      printf("%12s ", figure_of(row[column]).text);
    print_line(stdout, " %s", json_string_value(json_object_get(field, "name")));
  }
  if (json_array_size(fields) > MOST_ROWS)
    printf("and %zu more, which --json lists\n", json_array_size(fields) - MOST_ROWS);
}

void print_metrics(const json_t *metrics) {
  int64_t trajectories = count_in(metrics, "trajectories"), frames = count_in(metrics, "frames");
  printf("%s %s", with_commas(trajectories).text, trajectories == 1 ? "trajectory" : "trajectories");
  if (count_in(metrics, "windows") > 1)
    printf(" of %s windows", with_commas(count_in(metrics, "windows")).text);
  printf(", %s predicted frame%s each\n", with_commas(frames).text, frames == 1 ? "" : "s");
  printf("%-13s %12s %12s\n", "", "model", "persistence");
  for (const MetricName *name = METRIC_NAMES; name->key; name++) {
    if (!has_metric(metrics, name->key))
      continue;
    printf("%-13s %12s", name->title, figure_of(json_object_get(metrics, name->key)).text);
    if (of_persistence(metrics, name->key))
      printf(" %12s", figure_of(of_persistence(metrics, name->key)).text);
    putchar('\n');
  }
  if (json_array_size(json_object_get(metrics, "fields")) > 1)
    print_fields(json_object_get(metrics, "fields"));
}
