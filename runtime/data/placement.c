#include "runtime/data/placement.h"

#include "runtime/data/rounding.h"

#include <inttypes.h>

typedef struct {
  const Quantity *quantity;
  Placement *placement;
  Rounding rounding;
} Mover;

// One axis of a copy: its indices in the data set, and the distance between neighbours on either side.
typedef struct {
  int64_t first, count;
  int64_t from, to;
} Walk;

static Walk walk_at(const ValueBlock *block, int place) {
  Walk walk = {block->corner[place], block->shape.size[place], .from = 1};
  for (int later = place + 1; later < block->shape.rank; later++)
    walk.from *= block->shape.size[later];
  return walk;
}

static Walk walk_along(const Quantity *quantity, const ValueBlock *block, Axis axis, int64_t size) {
  return quantity_size(quantity, axis) == 1 ? (Walk){.count = size}
                                            : walk_at(block, axes_find_last(quantity->order, axis));
}

// The axes within a frame, innermost first. Those of one index are left out, and those that follow on each
// other on both sides are joined, so that the innermost loop is long.
typedef struct {
  Walk walks[2 * MAX_RANK];
  int count;
  int64_t offset;
} FrameWalk;

static void add_walk(FrameWalk *frame, Walk walk, int64_t stride) {
  frame->offset += walk.first * stride;
  walk.to = stride;
  Walk *inner = &frame->walks[frame->count - 1];
  if (inner->count == 1)
    *inner = walk;
  else if (walk.from == inner->from * inner->count && walk.to == inner->to * inner->count)
    inner->count *= walk.count;
  else if (walk.count > 1)
    frame->walks[frame->count++] = walk;
}

static int64_t channels_of(const Placement *placement) {
  DataFacts facts = placement->dataset->facts;
  return placement->table == TABLE_STATICS ? facts.statics : facts.channels;
}

static FrameWalk plan_frame(const Mover *mover, const ValueBlock *block) {
  const Quantity *quantity = mover->quantity;
  const Placement *placement = mover->placement;
  FrameWalk frame = {{{.count = 1}}, 1, placement->channel};
  int64_t stride = 1;
  for (int place = quantity->order.rank - 1; place >= 0; place--)
    if (quantity->order.axis[place] == AXIS_COMPONENT) {
      add_walk(&frame, walk_at(block, place), stride);
      stride *= quantity->shape.size[place];
    }
  stride = channels_of(placement);
  Shape grid = placement->dataset->facts.grid;
  if (placement->dataset->points)
    add_walk(&frame, walk_along(quantity, block, AXIS_POINT, 1), stride);
  for (int i = grid.rank - 1; !placement->dataset->points && i >= 0; stride *= grid.size[i--]) {
    bool reversed = mask_has(placement->reversed, AXIS_X + i);
    frame.offset += reversed ? (grid.size[i] - 1) * stride : 0;
    add_walk(&frame, walk_along(quantity, block, AXIS_X + i, grid.size[i]), reversed ? -stride : stride);
  }
  return frame;
}

static void copy_walk(const double *from, float *to, const Walk *walks, int level) {
  Walk walk = walks[level];
  for (int64_t i = 0; level == 0 && i < walk.count; i++)
    to[i * walk.to] = (float)from[i * walk.from];
  for (int64_t i = 0; level > 0 && i < walk.count; i++)
    copy_walk(from + i * walk.from, to + i * walk.to, walks, level - 1);
}

// Zeroes a scattered field's padding, which is the only place where it may be NaN.
static bool clear_padding(const Mover *mover, Walk points, FrameIndex at, float *values, GError **error) {
  Placement *placement = mover->placement;
  int64_t count = point_count(placement->dataset, placement->first.trajectory + at.trajectory);
  int64_t components = quantity_size(mover->quantity, AXIS_COMPONENT), channels = channels_of(placement);
  for (int64_t point = points.first; point < points.first + points.count; point++)
    for (int64_t component = 0; component < components; component++) {
      float *value = &values[point * channels + placement->channel + component];
      *value = point < count ? *value : 0;
      placement->saw_missing |= *value == MISSING;
      if (isnan(*value))
        return fail_with(error, "`%s` is NaN at trajectory %" PRId64 ", frame %" PRId64 ", point %" PRId64,
                         mover->quantity->name, at.trajectory, at.frame, point);
    }
  return true;
}

// The trajectories `runs`, whose values begin at `values`.
static bool move_runs(const Mover *mover, const ValueBlock *block, Walk runs, const double *values,
                      GError **error) {
  const Quantity *quantity = mover->quantity;
  Placement *placement = mover->placement;
  const Dataset *dataset = placement->dataset;
  Walk frames = walk_along(quantity, block, AXIS_TIME, placement->frames);
  Walk points = walk_along(quantity, block, AXIS_POINT, 1);
  FrameWalk frame = plan_frame(mover, block);
  for (int64_t n = 0; n < runs.count; n++)
    for (int64_t t = 0; t < frames.count; t++) {
      FrameIndex at = {runs.first + n, frames.first + t};
      int64_t trajectory = placement->first.trajectory + at.trajectory;
      float *to = placement->table == TABLE_STATICS
                      ? dataset_row(dataset, TABLE_STATICS, trajectory)
                      : dataset_frame(dataset, trajectory, placement->first.frame + at.frame);
      copy_walk(values + n * runs.from + t * frames.from, to + frame.offset, frame.walks, frame.count - 1);
      if (dataset->points && !clear_padding(mover, points, at, to, error))
        return false;
    }
  return true;
}

static bool move_block(const ValueBlock *block, void *context, GError **error) {
  Mover *mover = context;
  const Quantity *quantity = mover->quantity;
  Placement *placement = mover->placement;
  int outer = axes_find(quantity->order, AXIS_TRAJECTORY),
      inner = axes_find_last(quantity->order, AXIS_TRAJECTORY);
  Walk batches = outer == inner ? (Walk){.count = 1} : walk_at(block, outer);
  for (int64_t batch = 0; batch < batches.count; batch++) {
    Walk runs = walk_along(quantity, block, AXIS_TRAJECTORY, placement->trajectories);
    runs.first += outer == inner ? 0 : (batches.first + batch) * quantity->shape.size[inner];
    if (!move_runs(mover, block, runs, block->values + batch * batches.from, error))
      return false;
  }
  int64_t count = shape_count(block->shape);
  for (int64_t i = 0; quantity->has_markers && !placement->dataset->points && i < count; i++)
    placement->saw_missing |= block->values[i] == MISSING;
  rounding_add(&mover->rounding, block->values, count);
  return true;
}

bool place_quantity(const Quantity *quantity, Placement *placement, GError **error) {
  Mover mover = {quantity, placement, rounding_begin()};
  Acceptance accepted = ACCEPT_MISSING | (placement->dataset->points ? ACCEPT_NAN : ACCEPT_FINITE);
  return quantity_read(quantity, accepted, move_block, &mover, error) &&
         rounding_check(mover.rounding, quantity->name, error);
}

static bool look_at_block(const ValueBlock *block, void *rounding, G_GNUC_UNUSED GError **error) {
  rounding_add(rounding, block->values, shape_count(block->shape));
  return true;
}

bool check_quantity(const Quantity *quantity, GError **error) {
  Rounding rounding = rounding_begin();
  return quantity_read(quantity, ACCEPT_FINITE, look_at_block, &rounding, error) &&
         rounding_check(rounding, quantity->name, error);
}
