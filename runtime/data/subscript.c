#include "runtime/data/subscript.h"

#include <inttypes.h>
#include <string.h>

const char *find_subscript(const char *name) {
  const char *open = strrchr(name, '[');
  size_t inside = open ? strspn(open + 1, "0123456789-:,. ") : 0;
  return inside && g_str_equal(open + 1 + inside, "]") ? open : name + strlen(name);
}

// Leaves the number alone if the text is empty.
static bool parse_number(char *text, int64_t *number) {
  return !*g_strstrip(text) || g_ascii_string_to_signed(text, 10, INT32_MIN, INT32_MAX, number, NULL);
}

static int64_t within(int64_t index, int64_t length) {
  return CLAMP(index < 0 ? index + length : index, 0, length);
}

static bool parse_entry(const char *name, const char *entry, int axis, Subscript *subscript, GError **error) {
  Slice *slice = &subscript->slices[axis];
  g_auto(GStrv) parts = g_strsplit(entry, ":", -1);
  int64_t length = slice->length, numbers[] = {0, length, 1};
  guint count = g_strv_length(parts);
  bool read = count >= 1 && count <= G_N_ELEMENTS(numbers);
  for (guint i = 0; read && i < count; i++)
    read = parse_number(parts[i], &numbers[i]);
  if (!read || numbers[2] < 1)
    return fail_with(error, "in `%s`, \"%s\" is neither an index nor start:stop:step with a step above 0",
                     name, entry);
  int64_t start = within(numbers[0], length), span = MAX(within(numbers[1], length) - start, 0);
  *slice = (Slice){start, numbers[2], span ? (span - 1) / numbers[2] + 1 : 0, length};
  if (count > 1)
    return true;
  slice->count = 1;
  subscript->picked |= mask_of(axis);
  return (numbers[0] >= -length && numbers[0] < length) ||
         fail_with(error, "in `%s`, the index %s is outside an axis of length %" PRId64, name, entry, length);
}

bool subscript_parse(const char *name, Shape shape, Subscript *subscript, GError **error) {
  *subscript = (Subscript){0};
  for (int axis = 0; axis < shape.rank; axis++)
    subscript->slices[axis] = whole_axis(shape.size[axis]);
  const char *text = find_subscript(name);
  if (!*text)
    return true;
  g_autofree char *inside = g_strndup(text + 1, strlen(text) - 2);
  g_auto(GStrv) entries = g_strsplit(inside, ",", -1);
  int count = (int)g_strv_length(entries);
  for (int i = 0, axis = 0; i < count; i++) {
    if (g_str_equal(g_strstrip(entries[i]), "..."))
      axis = MAX(axis, shape.rank - (count - 1 - i));
    else if (axis == shape.rank)
      return fail_with(error, "`%s` has more indices than the data set's %d axes", name, shape.rank);
    else if (!parse_entry(name, entries[i], axis++, subscript, error))
      return false;
  }
  return true;
}
