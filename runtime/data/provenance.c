#include "runtime/data/provenance.h"

Provenance *provenance_create(void) {
  Provenance provenance = {.files = g_ptr_array_new_with_free_func(g_free),
                           .channels = g_ptr_array_new_with_free_func(g_free),
                           .units = g_ptr_array_new_with_free_func(g_free),
                           .coordinate_units = g_ptr_array_new_with_free_func(g_free),
                           .notes = g_ptr_array_new_with_free_func(g_free)};
  return g_memdup2(&provenance, sizeof provenance);
}

void provenance_destroy(Provenance *provenance) {
  layout_clear(&provenance->layout);
  g_ptr_array_unref(provenance->files);
  g_ptr_array_unref(provenance->channels);
  g_ptr_array_unref(provenance->units);
  g_ptr_array_unref(provenance->coordinate_units);
  g_ptr_array_unref(provenance->notes);
  g_free(provenance);
}

void provenance_note(Provenance *provenance, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_ptr_array_add(provenance->notes, g_strdup_vprintf(format, arguments));
  va_end(arguments);
}

bool add_advice(GError **error, const char *advice) {
  if (error) {
    g_autoptr(GError) cause = g_steal_pointer(error);
    fail_with(error, "%s. %s", cause->message, advice);
  }
  return false;
}
