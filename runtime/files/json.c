#include "runtime/files/json.h"

#include <math.h>

json_t *shape_to_json(Shape shape) {
  json_t *sizes = json_array();
  for (int axis = 0; axis < shape.rank; axis++)
    json_array_append_new(sizes, json_integer(shape.size[axis]));
  return sizes;
}

json_t *number_or_null(double number) {
  return isfinite(number) ? json_real(number) : json_null();
}

static int append_text(const char *text, size_t length, void *out) {
  g_string_append_len(out, text, (gssize)length);
  return 0;
}

GString *json_to_text(const json_t *value, size_t flags) {
  GString *text = g_string_new(NULL);
  json_dump_callback(value, append_text, text, flags);
  return text;
}
