// Chooses which operand of a product runs along the vectors, and packs it as the tiles will read it.
#include "compiler/schedule/cost.h"
#include "compiler/schedule/layout.h"
#include "compiler/schedule/samples.h"

// With fewer rows than this, the product reads its columns too seldom to repay putting them in panels.
enum { ROWS_TO_REPAY_PANELS = 24 };

typedef struct {
  int side; // of the column operand in the multiplication
  int loop;
  int64_t rows;
  Tile tile;
  double cycles;
} Choice;

static const Access *factor(const Stage *stage, int side) {
  Factors factors = stage_factors(stage);
  return side ? factors.column : factors.row;
}

// The CPU's tiles load their columns as vectors. A GPU's go through shared memory, and do as well with an
// operand that is contiguous along the innermost loop of the sum.
static bool must_transpose(const Schedule *schedule, const Stage *stage, int side, int column_loop) {
  const Affine *columns = &factor(stage, side)->address, *rows = &factor(stage, !side)->address;
  if (columns->step[column_loop] == 1)
    return false;
  int innermost = NO_LOOP;
  for (int loop = 0; loop < stage->loops.count; loop++)
    if (mask_has(stage->loops.reduced & loops_all(&stage->loops), loop) &&
        (innermost == NO_LOOP || ABS(rows->step[loop]) < ABS(rows->step[innermost])))
      innermost = loop;
  return schedule->target.dialect == DIALECT_C || columns->step[innermost] != 1;
}

static Choice price(const Schedule *schedule, const Stage *stage, int side, int loop, bool is_innermost) {
  const Loops *loops = &stage->loops;
  const Access *columns = factor(stage, side);
  Mask own = affine_loops(&columns->address, loops), parallel = loops_all(loops) & ~loops->reduced;
  Choice choice = {.side = side, .loop = loop, .rows = loops_trips(loops, parallel & ~own)};
  choice.tile = choose_tile(choice.rows, loops->extent[loop], &schedule->target);
  choice.cycles = choice.tile.cycles * (double)loops_trips(loops, (own | loops->reduced) & ~mask_of(loop));
  // Transposing costs about a cycle an element: here, or later in a reader that wants the usual order.
  if (must_transpose(schedule, stage, side, loop) && region_buffer(schedule, columns->region)->varying)
    choice.cycles += (double)loops_trips(loops, own);
  if (!is_innermost)
    choice.cycles += (double)loops_trips(loops, parallel);
  return choice;
}

static Choice choose_columns(const Schedule *schedule, const Stage *stage, Shape shape, const Affine *index) {
  Choice best = {.loop = NO_LOOP, .cycles = choose_mapping(stage, &schedule->target).cycles};
  // The batch stays outermost, so that it can be partitioned.
  int sample_loop = sample_loop_of_loads(schedule, stage);
  int innermost = shape.rank - 1;
  while (innermost > 0 && shape.size[innermost] == 1)
    innermost--;
  if (is_shaped_like_taps(shape) && !(mask_or_none(sample_loop) & ~stage->loops.reduced))
    innermost = 1; // most likely a weight's gradient
  for (int axis = shape.rank - 1; axis >= 0; axis--) {
    for (int loop = 0; loop < stage->loops.count; loop++) {
      if (index[axis].step[loop] != 1 || stage->loops.extent[loop] == 1 || loop == sample_loop)
        continue;
      for (int side = 1; side >= 0; side--) {
        if (!factor(stage, side)->address.step[loop] || factor(stage, !side)->address.step[loop])
          continue;
        Choice choice = price(schedule, stage, side, loop, axis == innermost);
        best = choice.cycles < best.cycles ? choice : best;
      }
    }
  }
  return best;
}

static Access pack(Schedule *schedule, const Stage *stage, Choice choice, int column_loop) {
  const Access *source = factor(stage, choice.side);
  Buffer from = *region_buffer(schedule, source->region);
  Mask own = affine_loops(&source->address, &stage->loops), rest = own & ~mask_of(column_loop);
  Mask summed = from.sample_stride ? 0 : rest & stage->loops.reduced;

  Access packed = {0};
  int64_t size = 1;
  affine_lay_out(&packed.address, &size, &stage->loops, mask_of(column_loop), &source->address);
  affine_lay_out(&packed.address, &size, &stage->loops, summed, &factor(stage, !choice.side)->address);
  affine_lay_out(&packed.address, &size, &stage->loops, rest & ~summed, &source->address);
  packed.region = schedule_add_buffer(schedule, size, from.varying);

  Stage copy = {.loops = {.count = stage->loops.count}, .origin = stage->origin};
  for (int loop = 0; loop < stage->loops.count; loop++)
    copy.loops.extent[loop] = mask_has(own, loop) ? stage->loops.extent[loop] : 1;
  stage_store(schedule->arena, &copy, packed, stage_load(schedule->arena, &copy, *source));
  mark_samples(schedule, &copy);
  VECTOR_PUSH(schedule->arena, schedule->stages, copy);
  return packed;
}

// A panel is the columns of one tile for the whole sum, contiguous, so that the tile streams through it.
static bool wants_panels(const Schedule *schedule, const Stage *stage, Choice choice, int64_t width) {
  const Access *columns = factor(stage, choice.side);
  const Buffer *buffer = region_buffer(schedule, columns->region);
  int64_t extent = stage->loops.extent[choice.loop];
  bool repaid =
      choice.rows >= ROWS_TO_REPAY_PANELS || !buffer->varying || columns->address.step[choice.loop] != 1;
  return schedule->target.dialect == DIALECT_C && repaid && !buffer->sample_stride && extent > width &&
         extent % width == 0 && stage->loops.count < MAX_LOOPS;
}

int plan_product(Schedule *schedule, Arena *arena, Stage *stage, Shape shape, Affine *index) {
  Choice choice = choose_columns(schedule, stage, shape, index);
  if (choice.loop == NO_LOOP)
    return NO_LOOP;
  int column_loop = choice.loop;
  Split panels = {choice.loop, (int64_t)choice.tile.vectors * schedule->target.lanes};
  bool in_panels = wants_panels(schedule, stage, choice, panels.inner);
  if (in_panels) {
    column_loop = stage_split(stage, panels);
    for (int axis = 0; axis < shape.rank; axis++)
      affine_split(&index[axis], panels, column_loop);
  }
  Access rows = *factor(stage, !choice.side), columns = *factor(stage, choice.side);
  if (in_panels || must_transpose(schedule, stage, choice.side, column_loop))
    columns = pack(schedule, stage, choice, column_loop);

  ScalarOp multiplication = stage_factors(stage).multiplication;
  stage->exprs.count = 0;
  ExprId row = stage_load(arena, stage, rows), column = stage_load(arena, stage, columns);
  stage_reduce(arena, stage, COMBINE_SUM, stage_binary(arena, stage, multiplication, row, column));
  stage->tiled = true;
  return column_loop;
}
