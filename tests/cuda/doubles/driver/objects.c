#include "tests/cuda/doubles/driver/objects.h"

static GHashTable *kinds_by_object(void) {
  static GHashTable *kinds;
  if (!kinds)
    kinds = g_hash_table_new(NULL, NULL);
  return kinds;
}

void *object_create(const Kind *kind) {
  void *object = g_rc_box_alloc0(kind->bytes);
  g_hash_table_insert(kinds_by_object(), object, (void *)kind);
  counts.live_objects++;
  return object;
}

void object_destroy(void *object) {
  const Kind *kind = object_kind(object);
  if (!kind)
    return;
  g_hash_table_remove(kinds_by_object(), object);
  counts.live_objects--;
  if (kind->clear)
    kind->clear(object);
  g_rc_box_release(object);
}

const Kind *object_kind(const void *object) {
  return g_hash_table_lookup(kinds_by_object(), object);
}

bool demand_object(Call *call, const void *object, const Kind *kind) {
  return demand(call, object_kind(object) == kind, CUDA_ERROR_INVALID_HANDLE, "%p is no live %s", object,
                kind->name);
}

CUresult destroy_on_request(const char *function, void *object, const Kind *kind) {
  g_auto(Call) call = call_begin(function);
  if (demand_object(&call, object, kind))
    object_destroy(object);
  return call.status;
}

void destroy_leaked_objects(void) {
  g_autoptr(GList) leaked = g_hash_table_get_keys(kinds_by_object());
  for (const GList *item = leaked; item; item = item->next)
    complain("a %s outlives the context", object_kind(item->data)->name);
  for (const GList *item = leaked; item; item = item->next)
    object_destroy(item->data);
}
