#include "compiler/schedule/layout.h"

#include "compiler/schedule/cost.h"
#include "compiler/schedule/samples.h"

Layout row_major_layout(void) {
  Layout layout = {0};
  for (int axis = 0; axis < MAX_RANK; axis++)
    layout.axis[axis] = axis;
  return layout;
}

Layout variable_layout(const Variable *variable) {
  Layout layout = row_major_layout();
  for (int at = 0; is_stored_transposed(variable->name, variable->shape) && at < variable->shape.rank; at++)
    layout.axis[at] = (at + 2) % variable->shape.rank;
  return layout;
}

int64_t layout_strides(Layout layout, Shape shape, int64_t *strides) {
  int64_t stride = 1;
  for (int at = shape.rank - 1; at >= 0; at--) {
    int64_t size = shape.size[layout.axis[at]];

    strides[layout.axis[at]] = stride;
    stride *= size;
  }
  return stride;
}

// The shortest step of `access` along the loops of one axis; 0 if it does not move with them.
static int64_t stride_along(const Access *access, Mask axis_loops) {
  int64_t stride = 0;
  for (int loop = 0; loop < MAX_LOOPS; loop++) {
    int64_t step = mask_has(axis_loops, loop) ? ABS(access->address.step[loop]) : 0;
    if (step && (!stride || step < stride))
      stride = step;
  }
  return stride;
}

// A tile's columns are contiguous; outside them come the column operand's other axes, then the row operand's
// in its own order, and outermost those that both have.
static int64_t rank_in_product(const Stage *stage, Mask axis_loops, int column_loop) {
  int64_t row_stride = stride_along(stage_factors(stage).row, axis_loops);
  bool batched = row_stride && stride_along(stage_factors(stage).column, axis_loops);
  return mask_has(axis_loops, column_loop) ? 1 : 2 + row_stride + (batched ? MAX_ELEMENTS : 0);
}

static void move_to_front(Layout *layout, int axis) {
  int at = 0;
  while (layout->axis[at] != axis)
    at++;
  for (; at > 0; at--)
    layout->axis[at] = layout->axis[at - 1];
  layout->axis[0] = axis;
}

Layout choose_layout(const Schedule *schedule, const Stage *stage, Shape shape, const Affine *index,
                     int column_loop) {
  const Access *main_load = stage_main_load(stage);
  int sample_loop = sample_loop_of_loads(schedule, stage), sample_axis = -1;
  // Axes of size 1 keep their places; the others are sorted into the rest.
  int places[MAX_RANK], axes[MAX_RANK], count = 0;
  int64_t ranks[MAX_RANK];
  bool guided = main_load != NULL;
  for (int axis = 0; axis < shape.rank && main_load; axis++) {
    Mask loops = affine_loops(&index[axis], &stage->loops);
    if (!loops)
      continue;
    ranks[axis] = stage->tiled ? rank_in_product(stage, loops, column_loop) : stride_along(main_load, loops);
    guided &= ranks[axis] != 0;
    sample_axis = sample_loop != NO_LOOP && mask_has(loops, sample_loop) ? axis : sample_axis;
    int at = count;
    for (; at > 0 && ranks[axes[at - 1]] < ranks[axis]; at--)
      axes[at] = axes[at - 1];
    axes[at] = axis;
    places[count++] = axis;
  }
  Layout layout = row_major_layout();
  for (int i = 0; guided && i < count; i++)
    layout.axis[places[i]] = axes[i];

  if (sample_axis >= 0)
    move_to_front(&layout, sample_axis);
  return layout;
}
