#include "compiler/print/dump_origin.h"

#include "compiler/print/page.h"

static json_t *json_of_name(const char *name) {
  return name ? json_of_bytes(name) : NULL;
}

json_t *json_from_origin(Origin origin) {
  json_t *caller = origin.caller_file ? json_pack("{s:o, s:i}", "file", json_of_name(origin.caller_file),
                                                  "line", origin.caller_line)
                                      : NULL;
  return json_pack("{s:o?, s:i, s:s?, s:s?, s:s, s:o?}", "file", json_of_name(origin.file), "line",
                   origin.line, "scope", origin.scope, "function", origin.function, "pass",
                   pass_name(origin.pass), "caller", caller);
}
