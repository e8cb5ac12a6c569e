#include "runtime/data/contents.h"

#include <string.h>

static void clear_entry(void *entry) {
  g_free(((Entry *)entry)->name);
  g_free(((Entry *)entry)->first);
}

// With a `*` for the first number that ends the name of a group, or else the whole name.
static char *with_star(const char *name) {
  for (const char *start = name; *start; start++) {
    size_t digits = strspn(start, "0123456789");
    if (digits && start[digits] == '.' && g_ascii_isdigit(start[digits + 1]))
      digits += 1 + strspn(start + digits + 1, "0123456789");
    const char *end = start + digits;
    bool stands_alone = start == name || strchr("/_", start[-1]);
    if (digits && (*end == '/' || (!*end && stands_alone)))
      return g_strdup_printf("%.*s*%s", (int)(start - name), name, end);
    start += digits ? digits - 1 : 0;
  }
  return g_strdup(name);
}

static void describe(const Container *file, Entry *entry) {
  ArrayHeader header = {0};
  bool opened = file->format->open_array(file->file, entry->first, &header, NULL);
  entry->shape = header.shape;
  entry->is_numeric = header.is_numeric;
  g_strlcpy(entry->type, opened ? header.type : "unreadable", sizeof entry->type);
  if (opened && file->format->close_array)
    file->format->close_array(header.handle);
  if (entry->pieces == 1) {
    g_free(entry->name);
    entry->name = g_strdup(entry->first);
  }
}

GArray *list_contents(const Container *file) {
  GArray *entries = g_array_new(false, false, sizeof(Entry));
  g_array_set_clear_func(entries, clear_entry);
  g_autoptr(GPtrArray) names = container_list(file, NULL);
  g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (guint i = 0; i < names->len; i++) {
    g_autofree char *pattern = with_star(names->pdata[i]);
    void *place;
    if (!g_hash_table_lookup_extended(places, pattern, NULL, &place)) {
      g_hash_table_insert(places, g_strdup(pattern), place = GUINT_TO_POINTER(entries->len));
      g_array_append_vals(entries, &(Entry){g_strdup(pattern), .first = g_strdup(names->pdata[i])}, 1);
    }
    g_array_index(entries, Entry, GPOINTER_TO_UINT(place)).pieces++;
  }
  for (guint i = 0; i < entries->len; i++)
    describe(file, &g_array_index(entries, Entry, i));
  return entries;
}

// 0 for what cannot be a field.
static double value_count(const Entry *entry) {
  int axes = entry->pieces > 1;
  for (int axis = 0; axis < entry->shape.rank; axis++)
    axes += entry->shape.size[axis] > 1;
  return entry->is_numeric && axes >= 2 ? (double)entry->pieces * (double)shape_count(entry->shape) : 0;
}

GStrv largest_arrays(const Container *file) {
  g_autoptr(GArray) contents = list_contents(file);
  const Entry *entries = (const Entry *)contents->data, *largest = NULL;
  for (guint i = 0; i < contents->len; i++)
    if (value_count(&entries[i]) > (largest ? value_count(largest) : 0))
      largest = &entries[i];
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  g_autofree char *group = largest ? g_path_get_dirname(largest->name) : NULL;
  for (guint i = 0; largest && i < contents->len; i++) {
    g_autofree char *own = g_path_get_dirname(entries[i].name);
    if (value_count(&entries[i]) == value_count(largest) && shape_equal(entries[i].shape, largest->shape) &&
        g_str_equal(own, group))
      g_strv_builder_add(names, entries[i].name);
  }
  return g_strv_builder_end(names);
}

GStrv arrays_like(const Container *file, GStrv fields) {
  g_autoptr(GArray) contents = list_contents(file);
  const Entry *entries = (const Entry *)contents->data, *first = NULL;
  for (guint i = 0; !first && i < contents->len; i++)
    first = g_str_equal(entries[i].name, fields[0]) ? &entries[i] : NULL;
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  for (guint i = 0; first && i < contents->len; i++)
    if (value_count(&entries[i]) > 0 && shape_equal(entries[i].shape, first->shape) &&
        !g_strv_contains((const char *const *)fields, entries[i].name))
      g_strv_builder_add(names, entries[i].name);
  return g_strv_builder_end(names);
}
