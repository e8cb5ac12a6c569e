#include "runtime/data/request.h"

#include "runtime/data/dataset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool read_positive(const json_t *value, void *target) {
  *(double *)target = json_number_value(value);
  return json_number_value(value) > 0;
}

static bool read_seed(const json_t *value, void *target) {
  double number = json_number_value(value);
  if (!json_is_number(value) || number != floor(number) || number < 0 || number > INT32_MAX)
    return false;
  *(int64_t *)target = (int64_t)number;
  return true;
}

static bool read_count(const json_t *value, void *target) {
  return read_seed(value, target) && *(int64_t *)target > 0;
}

static bool read_count_or_none(const json_t *value, void *target) {
  *(int64_t *)target = 0;
  return json_is_null(value) || read_count(value, target);
}

static bool read_flag(const json_t *value, void *target) {
  *(bool *)target = json_is_true(value);
  return json_is_boolean(value);
}

static bool read_text(const json_t *value, void *target) {
  g_free(*(char **)target);
  *(char **)target = g_strdup(json_string_value(value));
  return json_is_string(value);
}

static bool read_text_or_none(const json_t *value, void *target) {
  return read_text(value, target) || json_is_null(value);
}

static bool read_name(const json_t *value, void *target) {
  bool read = read_text_or_none(value, target);
  if (!*(char **)target)
    *(char **)target = g_strdup("");
  return read;
}

// A lone value counts as a list of one, and none as an empty list.
static size_t list_length(const json_t *value) {
  return json_is_array(value) ? json_array_size(value) : !json_is_null(value);
}

static const json_t *list_item(const json_t *value, size_t index) {
  return json_is_array(value) ? json_array_get(value, index) : value;
}

static bool read_names(const json_t *value, void *target) {
  GStrv *names = target;
  g_strfreev(*names);
  *names = g_new0(char *, list_length(value) + 1);
  for (size_t i = 0; i < list_length(value); i++)
    if (!read_text(list_item(value, i), &(*names)[i]))
      return false;
  return true;
}

static bool read_grid(const json_t *value, void *target) {
  if (list_length(value) < 1 || list_length(value) > MAX_SPACE_AXES)
    return false;
  Shape *grid = target;
  *grid = (Shape){.rank = (int)list_length(value)};
  for (int axis = 0; axis < grid->rank; axis++)
    if (!read_count(list_item(value, axis), &grid->size[axis]))
      return false;
  return true;
}

const OptionType OPTION_POSITIVE = {"a number above 0", read_positive};
const OptionType OPTION_COUNT = {"a whole number from 1 to 2147483647", read_count};
const OptionType OPTION_COUNT_OR_NONE = {"none or a whole number from 1 to 2147483647", read_count_or_none};
const OptionType OPTION_SEED = {"a whole number from 0 to 2147483647", read_seed};
const OptionType OPTION_FLAG = {"true or false", read_flag};
const OptionType OPTION_TEXT = {"a string", read_text};
const OptionType OPTION_TEXT_OR_NONE = {"a string or none", read_text_or_none};
const OptionType OPTION_NAME = {"a string or none", read_name};
const OptionType OPTION_NAMES = {"a string or a list of strings", read_names};
const OptionType OPTION_GRID = {"a list of one to three sizes", read_grid};

bool request_fail(const Request *request, GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_set_error(error, NSM_ERROR, NSM_ERROR_SOURCE, "%s: error: %s", request->place, cause);
  return false;
}

static bool check_names(const Request *request, const Option *options, GError **error) {
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  for (const Option *option = options; option->name; option++)
    g_ptr_array_add(names, (char *)option->name);
  if (json_array_size(request->positional) > names->len)
    return request_fail(request, error, "`%s` takes at most %u arguments", request->function, names->len);
  g_ptr_array_add(names, NULL);

  const char *name;
  const json_t *value;
  json_object_foreach((json_t *)request->named, name, value) {
    if (!g_strv_contains((const char *const *)names->pdata, name)) {
      g_autofree char *known = g_strjoinv(", ", (char **)names->pdata);
      return request_fail(request, error, "`%s` has no argument `%s`; it takes %s", request->function, name,
                          known);
    }
  }
  return true;
}

static bool read_option(const Request *request, const Option *option, const json_t *value, GError **error) {
  if (!value || option->type->read(value, option->target))
    return true;
  char *given = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
  request_fail(request, error, "`%s` must be %s, not %s", option->name, option->type->expected,
               json_is_null(value) ? "none" : given);
  free(given);
  return false;
}

bool request_read(const Request *request, const Option *options, GError **error) {
  if (!check_names(request, options, error))
    return false;
  for (size_t i = 0; options[i].name; i++) {
    const json_t *by_position = json_array_get(request->positional, i);
    const json_t *by_name = json_object_get(request->named, options[i].name);
    if (by_position && by_name)
      return request_fail(request, error, "`%s` is given twice", options[i].name);
    if (!read_option(request, &options[i], by_position ? by_position : by_name, error))
      return false;
  }
  return true;
}
