#include "compiler/schedule/gpu/first_cuts.h"

#include "compiler/schedule/gpu/blocks.h"
#include "compiler/schedule/samples.h"

#include <string.h>

enum { COMFORTABLE_PART = 4096 }; // floats of one buffer in shared memory

typedef struct {
  int skipped; // outer loops that stay whole: 1 cuts attention by queries rather than by heads
  int rows;    // that a product keeps for its tiles, being cut by columns instead
} Style;

static void take_digit(FirstCut *cut, int loop, int64_t extent) {
  if (extent == 1)
    return;
  if (extent < cut->stage.loops.extent[loop])
    stage_split(&cut->stage, (Split){loop, cut->stage.loops.extent[loop] / extent});
  cut->loops.loop[cut->parts.count] = loop;
  cut->parts.extent[cut->parts.count++] = extent;
}

// The parallel loop with the longest step in the first store, after skipping some.
static int outer_loop(const Stage *stage, Mask taken, int skipped) {
  const int64_t *step = stage->stores.items[0].access.address.step;
  Mask free = loops_all(&stage->loops) & ~stage->loops.reduced & ~taken;
  int outer = NO_LOOP;
  for (int loop = 0; loop < stage->loops.count; loop++)
    if (mask_has(free, loop) && (outer == NO_LOOP || step[loop] > step[outer]))
      outer = loop;
  return skipped && outer != NO_LOOP ? outer_loop(stage, taken | mask_of(outer), skipped - 1) : outer;
}

// The batch is a digit of its own, because later stages may have it as a loop of its own. One digit is left
// for turns.
static void cut_into_about(const Schedule *schedule, FirstCut *cut, int64_t wanted, Style style) {
  const Stage *stage = &cut->stage;
  int sample_loop = sample_loop_of_loads(schedule, stage);
  if (sample_loop != NO_LOOP && wanted > 1)
    take_digit(cut, sample_loop, schedule->batch);
  Mask taken = digit_loop_mask(&cut->parts, cut->loops);
  for (bool used_up = true; used_up && cut->parts.count < MAX_DIGITS - 1;) {
    int loop = outer_loop(stage, taken, style.skipped);
    if (loop == NO_LOOP)
      return;
    bool holds_rows = style.rows > 1 && stage->tiled && (row_loops(stage) & ~taken) == mask_of(loop);
    int64_t most = stage->loops.extent[loop] / (holds_rows ? style.rows : 1);
    int64_t extent =
        nearest_divisor(stage->loops.extent[loop], MIN(wanted / digits_parts(&cut->parts), most));
    used_up = extent >= most;
    taken |= mask_of(loop) | (holds_rows ? mask_of(stage->loops.count) : 0);
    take_digit(cut, loop, extent);
  }
}

static bool is_new(const FirstCuts *cuts, const FirstCut *cut) {
  for (int i = 0; i < cuts->count; i++)
    if (memcmp(cuts->items[i].parts.extent, cut->parts.extent, sizeof cut->parts.extent) == 0 &&
        memcmp(&cuts->items[i].loops, &cut->loops, sizeof cut->loops) == 0)
      return false;
  return true;
}

FirstCuts first_cuts(const Schedule *schedule, const Stage *stage, Arena *arena) {
  static const Style styles[] = {
      {0, TILE_ROW_UNIT}, {1, TILE_ROW_UNIT}, {0, 1}, {1, 1}, {0, 4 * TILE_ROW_UNIT}};
  int64_t workers = schedule->target.workers;
  int64_t comfortable =
      region_buffer(schedule, stage->stores.items[0].access.region)->size / COMFORTABLE_PART;
  const int64_t counts[] = {1,           2,       workers / 8, workers / 4,
                            workers / 2, workers, 2 * workers, MAX(comfortable, 4 * workers)};
  FirstCuts cuts = {0};
  for (size_t s = 0; s < G_N_ELEMENTS(styles) && stage->loops.count + MAX_DIGITS < MAX_LOOPS; s++) {
    for (size_t c = 0; c < G_N_ELEMENTS(counts); c++) {
      FirstCut cut = {.stage = stage_copy(arena, stage)};
      cut_into_about(schedule, &cut, counts[c], styles[s]);
      if (is_new(&cuts, &cut))
        VECTOR_PUSH(arena, cuts, cut);
    }
  }
  return cuts;
}
