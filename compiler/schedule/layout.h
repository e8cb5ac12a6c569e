// The order of a stored value's axes in memory. The graph has only logical axes; each value takes the order
// in which its stage is cheapest, and its readers follow.
#pragma once

#include "compiler/ir/stage.h"

typedef struct {
  int axis[MAX_RANK]; // outermost first

} Layout;

Layout row_major_layout(void);
Layout variable_layout(const Variable *variable);

// Sets the stride of each axis, and gives the size of the buffer.
int64_t layout_strides(Layout layout, Shape shape, int64_t *strides);

// For the result of a stage that has no store yet. `index` is the result's index in the stage's loops, and
// `column_loop`, if the stage is tiled, is what plan_product gave.
Layout choose_layout(const Schedule *schedule, const Stage *stage, Shape shape, const Affine *index,
                     int column_loop);

// Decides whether a stage that sums the product of two loads is tiled, and gives the loop of the tiles'
// columns or NO_LOOP. Where the column operand is better read in another order, adds a stage that packs it.
// May split a loop, in `index` too.
int plan_product(Schedule *schedule, Arena *arena, Stage *stage, Shape shape, Affine *index);
