#include "tools/report/samples.h"

#include "runtime/files/json.h"

#include <math.h>

int64_t spread_pick(int64_t i, int64_t picks, int64_t length) {
  return picks > 1 ? (i * (length - 1) + (picks - 1) / 2) / (picks - 1) : 0;
}

json_t *short_number(double number) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  return number_or_null(g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.5g", number), NULL));
}

json_t *encode_layer(const double *values, int64_t rows, int64_t width) {
  enum { LEVELS = 0xfffe, ABSENT = 0xffff };
  g_autofree guint16 *codes = g_new(guint16, rows * width);
  json_t *ranges = json_array();
  for (int64_t first = 0; first < rows * width; first += width) {
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = first; i < first + width; i++)
      if (isfinite(values[i]))
        low = MIN(low, values[i]), high = MAX(high, values[i]);
    double scale = high > low ? LEVELS / (high - low) : 0;
    for (int64_t i = first; i < first + width; i++)
      codes[i] = GUINT16_TO_LE(isfinite(values[i]) ? (guint16)lrint((values[i] - low) * scale) : ABSENT);
    json_array_append_new(ranges, json_pack("[o, o]", number_or_null(low), number_or_null(high)));
  }
  g_autofree char *text = g_base64_encode((const guchar *)codes, rows * width * sizeof *codes);
  return json_pack("{s:o, s:s}", "ranges", ranges, "codes", text ? text : "");
}
