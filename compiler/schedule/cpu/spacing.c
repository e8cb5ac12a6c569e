// Rows that lie a multiple of some cache lines apart fall into few of a cache's sets, so a product that walks
// down them evicts its own operand. A line's gap after each row spreads them over all the sets. This comes
// after all that looks at addresses, which are simpler without the gaps.
#include "compiler/schedule/cost.h"
#include "compiler/schedule/passes.h"

enum {
  CROWDING_STRIDE = 4 * CACHE_LINE_FLOATS, // its multiples reach a quarter of the sets or less
  WAYS = 8,                                // rows that a set holds
  MOST_GAPS = 2,                           // kinds of them in a buffer
};

typedef struct {
  int stage, access;
} Use;

typedef VECTOR(Use) Uses;

static Access *access_of(const Schedule *schedule, Use use) {
  return stage_access(&schedule->stages.items[use.stage], use.access);
}

// A tile that takes whole rows of its column operand, as of a panel, walks it from end to end.
static int64_t stride_without_jumps(const Schedule *schedule, const Stage *stage, const Access *access) {
  if (!stage->tiled || access != stage_factors(stage).column)
    return 0;
  return (int64_t)choose_mapping(stage, &schedule->target).replicas * schedule->target.lanes;
}

// The longest crowding stride below `limit` that a product takes, or 0.
static int64_t crowding_stride(const Schedule *schedule, const Uses *uses, int64_t limit) {
  int64_t longest = 0;
  for (int i = 0; i < uses->count; i++) {
    const Stage *stage = &schedule->stages.items[uses->items[i].stage];
    const Access *access = access_of(schedule, uses->items[i]);
    Mask walked = !stage->tiled ? stage->loops.reduced : stage->loops.reduced | row_loops(stage);
    for (int loop = 0; loop < stage->loops.count; loop++) {
      int64_t step = access->address.step[loop];
      if (mask_has(walked, loop) && step % CROWDING_STRIDE == 0 && step < limit &&
          stage->loops.extent[loop] >= WAYS && step > stride_without_jumps(schedule, stage, access))
        longest = MAX(longest, step);
    }
  }
  return longest;
}

// The access as it is with a gap after every `stride` floats. False if that is not affine; then `wanted` may
// be a split of one of the stage's loops that helps.
static bool with_gaps(const Schedule *schedule, const Stage *stage, int64_t stride, Access *access,
                      Split *wanted) {
  Loops loops = stage->loops;
  Affine address = access->address, rows, unused;
  int part = loops.count++, band = loops.count++;
  loops.extent[part] = schedule->phases.items[stage->phase].parts;
  loops.extent[band] = stage->chain ? stage->chain->parts.extent[0] : 1;
  address.step[part] = access->phase_stride;
  address.step[band] = access->part_stride[0];
  if (!affine_divide(&address, stride, &loops, &rows, &unused, wanted))
    return false;
  access->phase_stride += rows.step[part] * CACHE_LINE_FLOATS;
  access->part_stride[0] += rows.step[band] * CACHE_LINE_FLOATS;
  rows.step[part] = rows.step[band] = 0;
  access->address = affine_add(access->address, CACHE_LINE_FLOATS, &rows);
  return true;
}

// Splits loops until the gaps fit the access. stage_normalize joins them again if no gaps come.
static bool make_room(const Schedule *schedule, Stage *stage, int i, int64_t stride) {
  Split wanted = {NO_LOOP, 0};
  const Store *store = i < stage->exprs.count ? NULL : &stage->stores.items[i - stage->exprs.count];
  if (stage_access(stage, i)->row_count || (store && store->worker_stride))
    return false;
  while (stage->loops.count + 3 < MAX_LOOPS) {
    Access trial = *stage_access(stage, i);
    if (with_gaps(schedule, stage, stride, &trial, &wanted))
      return true;
    if (wanted.loop == NO_LOOP || wanted.loop >= stage->loops.count)
      return false;
    stage_split(stage, wanted);
  }
  return false;
}

static void space_buffer(Schedule *schedule, Buffer *buffer, const Uses *uses, int64_t stride) {
  bool possible = !buffer->sample_stride || buffer->sample_stride % stride == 0;
  for (int i = 0; possible && i < uses->count; i++)
    possible =
        make_room(schedule, &schedule->stages.items[uses->items[i].stage], uses->items[i].access, stride);
  if (!possible)
    return;
  for (int i = 0; i < uses->count; i++)
    with_gaps(schedule, &schedule->stages.items[uses->items[i].stage], stride,
              access_of(schedule, uses->items[i]), &(Split){0});
  buffer->size += divide_up(buffer->size, stride) * CACHE_LINE_FLOATS;
  buffer->sample_stride += buffer->sample_stride / stride * CACHE_LINE_FLOATS;
}

void space_rows(Schedule *schedule) {
  g_autoptr(Arena) arena = arena_create();
  Uses *uses = ARENA_NEW(arena, Uses, schedule->buffers.count);
  for (int s = 0; s < schedule->stages.count; s++) {
    const Stage *stage = &schedule->stages.items[s];
    for (int i = 0; i < stage_access_count(stage); i++)
      if (stage_access(stage, i)->region != NO_REGION)
        VECTOR_PUSH(arena, uses[schedule->regions.items[stage_access(stage, i)->region].buffer], (Use){s, i});
  }
  for (BufferId id = 0; id < schedule->buffers.count; id++) {
    Buffer *buffer = &schedule->buffers.items[id];
    int64_t stride = buffer->variable == NO_VARIABLE && buffer->replaces == NO_VARIABLE ? INT64_MAX : 0;
    for (int gaps = 0; gaps < MOST_GAPS && (stride = crowding_stride(schedule, &uses[id], stride)); gaps++)
      space_buffer(schedule, buffer, &uses[id], stride);
  }
  for (int s = 0; s < schedule->stages.count; s++)
    stage_normalize(&schedule->stages.items[s]);
}
