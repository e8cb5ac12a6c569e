// Gives every temporary a fixed offset in one arena, reusing the space of those that are no longer needed.
//
// A buffer that lives and dies within a partitioned phase holds one part of the batch at a time. Each worker
// has a block of such buffers, planned on the finer clock of that phase's stages.
#include "compiler/schedule/allocator.h"
#include "compiler/schedule/passes.h"

#include <limits.h>

enum { UNUSED = -1, FOREVER = INT_MAX };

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

// The bands of a chain run in turn, so what outlives the chain at either end lives through all of it.
static void span_chains(Schedule *schedule, Buffer *buffer) {
  const Stage *stages = schedule->stages.items;
  const Chain *first = stages[buffer->first_use].chain, *last = stages[buffer->last_use].chain;
  if (first == last)
    return;
  while (first && buffer->first_use > 0 && stages[buffer->first_use - 1].chain == first)
    buffer->first_use--;
  buffer->last_use = schedule_chain_end(schedule, buffer->last_use) - 1;
}

static void request_space(Schedule *schedule, Buffer *buffer, Arena *arena, SpaceRequests *shared,
                          SpaceRequests *blocks) {
  int first = schedule->stages.items[buffer->first_use].phase,
      last = schedule->stages.items[buffer->last_use].phase;
  SchedulePhase phase = schedule->phases.items[first];
  buffer->per_worker = phase.kind == PHASE_PARTITIONED && first == last;
  if (buffer->per_worker) {
    span_chains(schedule, buffer);
    // Without a sample stride it was made after the cut, and has the size of one part already.
    buffer->size /= buffer->sample_stride ? phase.parts : 1;
  } else {
    buffer->first_use = first;
    buffer->last_use = phase.setup && !schedule->phases.items[last].setup ? FOREVER : last;
  }
  SpaceRequests *requests = buffer->per_worker ? &blocks[first] : shared;
  VECTOR_PUSH(arena, *requests,
              (SpaceRequest){buffer->size, buffer->first_use, buffer->last_use, &buffer->offset});
}

void plan_memory(Schedule *schedule) {
  g_autoptr(Arena) arena = arena_create();
  int phases = schedule->phases.count;
  SpaceRequests shared = {0}, *blocks = ARENA_NEW(arena, SpaceRequests, phases);
  int64_t *block_sizes = ARENA_NEW(arena, int64_t, phases),
          *block_offsets = ARENA_NEW(arena, int64_t, phases);
  find_uses(schedule);
  for (int b = 0; b < schedule->buffers.count; b++) {
    Buffer *buffer = &schedule->buffers.items[b];
    if (buffer->variable == NO_VARIABLE && buffer->first_use != UNUSED && !buffer->on_chip)
      request_space(schedule, buffer, arena, &shared, blocks);
  }
  for (int p = 0; p < phases; p++) {
    block_sizes[p] = place_requests(&blocks[p]);
    int64_t workers = MIN(schedule->phases.items[p].parts, schedule->target.workers);
    if (block_sizes[p])
      VECTOR_PUSH(arena, shared, (SpaceRequest){block_sizes[p] * workers, p, p, &block_offsets[p]});
  }
  schedule->arena_floats = place_requests(&shared);

  for (int b = 0; b < schedule->buffers.count; b++) {
    Buffer *buffer = &schedule->buffers.items[b];
    if (buffer->per_worker) {
      int phase = schedule->stages.items[buffer->first_use].phase;
      buffer->offset += block_offsets[phase];
      buffer->worker_stride = block_sizes[phase];
    }
  }
}
