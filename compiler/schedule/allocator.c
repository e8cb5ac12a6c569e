#include "compiler/schedule/allocator.h"

#include "compiler/ir/shape.h"

enum { ALIGNMENT_FLOATS = 16, PAGE_FLOATS = 1024 };

typedef struct {
  int64_t start, end;
  int last;
} Tenancy;

// Sizes that are whole pages would put equal indices of many buffers in one cache set.
static int64_t padded(int64_t size) {
  int64_t aligned = round_up(size, ALIGNMENT_FLOATS);
  return aligned + (aligned % PAGE_FLOATS == 0 ? ALIGNMENT_FLOATS : 0);
}

static int compare_requests(gconstpointer left, gconstpointer right, gpointer unused G_GNUC_UNUSED) {
  const SpaceRequest *a = left, *b = right;
  return a->first != b->first ? a->first - b->first : (a->size < b->size) - (a->size > b->size);
}

// Evicts the tenants that have ended, and moves the request into the smallest gap that holds it.
static int64_t move_in(GArray *tenants, const SpaceRequest *request) {
  Tenancy *all = (Tenancy *)(void *)tenants->data;
  int64_t size = padded(request->size), end = 0, best_gap = INT64_MAX, start = -1;
  guint kept = 0, place = 0;
  for (guint i = 0; i < tenants->len; i++) {
    if (all[i].last < request->first)
      continue;
    int64_t gap = all[i].start - end;
    if (gap >= size && gap < best_gap) {
      best_gap = gap;
      start = end;
      place = kept;
    }
    end = all[i].end;
    all[kept++] = all[i];
  }
  g_array_set_size(tenants, kept);
  Tenancy tenancy = {start < 0 ? end : start, 0, request->last};
  tenancy.end = tenancy.start + size;
  g_array_insert_val(tenants, start < 0 ? kept : place, tenancy);
  return tenancy.start;
}

int64_t place_requests(SpaceRequests *requests) {
  g_autoptr(GArray) tenants = g_array_new(FALSE, FALSE, sizeof(Tenancy));
  g_qsort_with_data(requests->items, requests->count, sizeof(SpaceRequest), compare_requests, NULL);
  int64_t total = 0;
  for (int i = 0; i < requests->count; i++) {
    const SpaceRequest *request = &requests->items[i];
    *request->offset = move_in(tenants, request);
    total = MAX(total, *request->offset + padded(request->size));
  }
  return total;
}
