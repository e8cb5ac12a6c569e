// Gives every temporary a fixed offset in one arena, reusing the space of those that are no longer needed.
//
// A buffer that lives and dies within a partitioned phase holds one part of the batch at a time. Each worker
// has a block of such buffers, planned on the finer clock of that phase's stages.
#include "compiler/schedule/passes.h"

#include <limits.h>

enum { UNUSED = -1, FOREVER = INT_MAX, ALIGNMENT_FLOATS = 16, PAGE_FLOATS = 1024 };

typedef struct {
  int64_t size;
  int first, last;
  int64_t *offset;
} Request;

typedef VECTOR(Request) Requests;

typedef struct {
  int64_t start, end;
  int last;
} Tenancy;

// Sizes that are whole pages would put equal indices of many buffers in one cache set.
static int64_t padded(int64_t size) {
  int64_t aligned = divide_up(size, ALIGNMENT_FLOATS) * ALIGNMENT_FLOATS;
  return aligned + (aligned % PAGE_FLOATS == 0 ? ALIGNMENT_FLOATS : 0);
}

static int compare_requests(gconstpointer left, gconstpointer right, gpointer unused G_GNUC_UNUSED) {
  const Request *a = left, *b = right;
  return a->first != b->first ? a->first - b->first : (a->size < b->size) - (a->size > b->size);
}

// Evicts the tenants that have ended, and moves the request into the smallest gap that holds it.
static int64_t move_in(GArray *tenants, const Request *request) {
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

// Gives the space that all the requests need.
static int64_t place(Requests *requests) {
  g_autoptr(GArray) tenants = g_array_new(FALSE, FALSE, sizeof(Tenancy));
  g_qsort_with_data(requests->items, requests->count, sizeof(Request), compare_requests, NULL);
  int64_t total = 0;
  for (int i = 0; i < requests->count; i++) {
    const Request *request = &requests->items[i];
    *request->offset = move_in(tenants, request);
    total = MAX(total, *request->offset + padded(request->size));
  }
  return total;
}

// Sets each buffer's first and last use to the numbers of stages.
static void find_uses(Schedule *schedule) {
  for (int b = 0; b < schedule->buffers.count; b++)
    schedule->buffers.items[b].first_use = UNUSED;
  for (int s = 0; s < schedule->stages.count; s++) {
    const Stage *stage = &schedule->stages.items[s];
    for (int i = 0; i < stage_access_count(stage); i++) {
      if (stage_access(stage, i)->region == NO_REGION)
        continue;
      Buffer *buffer = region_buffer(schedule, stage_access(stage, i)->region);
      buffer->first_use = buffer->first_use == UNUSED ? s : buffer->first_use;
      buffer->last_use = s;
    }
  }
}

static void request_space(Schedule *schedule, Buffer *buffer, Arena *arena, Requests *shared,
                          Requests *blocks) {
  int first = schedule->stages.items[buffer->first_use].phase,
      last = schedule->stages.items[buffer->last_use].phase;
  SchedulePhase phase = schedule->phases.items[first];
  buffer->per_worker = phase.kind == PHASE_PARTITIONED && first == last;
  if (buffer->per_worker) {
    // Without a sample stride it was made after the cut, and has the size of one part already.
    buffer->size /= buffer->sample_stride ? phase.parts : 1;
  } else {
    buffer->first_use = first;
    buffer->last_use = phase.setup && !schedule->phases.items[last].setup ? FOREVER : last;
  }
  Requests *requests = buffer->per_worker ? &blocks[first] : shared;
  VECTOR_PUSH(arena, *requests,
              (Request){buffer->size, buffer->first_use, buffer->last_use, &buffer->offset});
}

void plan_memory(Schedule *schedule) {
  g_autoptr(Arena) arena = arena_create();
  int phases = schedule->phases.count;
  Requests shared = {0}, *blocks = ARENA_NEW(arena, Requests, phases);
  int64_t *block_sizes = ARENA_NEW(arena, int64_t, phases),
          *block_offsets = ARENA_NEW(arena, int64_t, phases);
  find_uses(schedule);
  for (int b = 0; b < schedule->buffers.count; b++) {
    Buffer *buffer = &schedule->buffers.items[b];
    if (buffer->variable == NO_VARIABLE && buffer->first_use != UNUSED)
      request_space(schedule, buffer, arena, &shared, blocks);
  }
  for (int p = 0; p < phases; p++) {
    block_sizes[p] = place(&blocks[p]);
    int64_t workers = MIN(schedule->phases.items[p].parts, schedule->target.workers);
    if (block_sizes[p])
      VECTOR_PUSH(arena, shared, (Request){block_sizes[p] * workers, p, p, &block_offsets[p]});
  }
  schedule->arena_floats = place(&shared);

  for (int b = 0; b < schedule->buffers.count; b++) {
    Buffer *buffer = &schedule->buffers.items[b];
    if (buffer->per_worker) {
      int phase = schedule->stages.items[buffer->first_use].phase;
      buffer->offset += block_offsets[phase];
      buffer->worker_stride = block_sizes[phase];
    }
  }
}
