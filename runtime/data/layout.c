#include "runtime/data/layout.h"

Layout layout_plain(void) {
  return (Layout){.fields = g_strdupv((char *[]){"u", NULL}), .time = g_strdup("t")};
}

Layout layout_copy(const Layout *layout) {
  return (Layout){g_strdupv(layout->fields),      g_strdup(layout->axes),        g_strdup(layout->time),
                  g_strdupv(layout->coordinates), g_strdupv(layout->parameters), g_strdupv(layout->statics),
                  g_strdupv(layout->initial)};
}

void layout_clear(Layout *layout) {
  g_strfreev(layout->fields);
  g_free(layout->axes);
  g_free(layout->time);
  g_strfreev(layout->coordinates);
  g_strfreev(layout->parameters);
  g_strfreev(layout->statics);
  g_strfreev(layout->initial);
  *layout = (Layout){0};
}

static json_t *names_to_json(GStrv names) {
  json_t *list = names ? json_array() : NULL;
  for (; names && *names; names++)
    json_array_append_new(list, json_string(*names));
  return list;
}

json_t *layout_to_json(const Layout *layout) {
  json_t *time = layout->time && !*layout->time ? json_null() : json_string(layout->time);
  // clang-format off
  return json_pack("{s:o*, s:s*, s:o*, s:o*, s:o*, s:o*, s:o*}",
      "fields", names_to_json(layout->fields),
      "axes", layout->axes,
      "time", time,
      "coordinates", names_to_json(layout->coordinates),
      "parameters", names_to_json(layout->parameters),
      "statics", names_to_json(layout->statics),
      "initial", names_to_json(layout->initial));
  // clang-format on
}

GStrv split_names(const char *list) {
  GPtrArray *names = g_ptr_array_new();
  int depth = 0;
  for (const char *start = list, *end = list; *list; end++) {
    depth += (*end == '[') - (*end == ']');
    if (*end && (*end != ',' || depth > 0))
      continue;
    g_ptr_array_add(names, g_strndup(start, end - start));
    start = end + 1;
    if (!*end)
      break;
  }
  g_ptr_array_add(names, NULL);
  return (GStrv)g_ptr_array_free(names, false);
}
