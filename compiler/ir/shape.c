#include "compiler/ir/shape.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

// Past the root it counts through the quotients, or a large prime would take billions of steps.
int64_t divisor_from(int64_t extent, int64_t least) {
  int64_t root = (int64_t)sqrt((double)extent);
  for (; least <= root; least++)
    if (extent % least == 0)
      return least;
  int64_t quotient = extent / least;
  while (extent % quotient != 0)
    quotient--;
  return extent / quotient;
}

int64_t divisor_up_to(int64_t extent, int64_t most) {
  return extent / divisor_from(extent, divide_up(extent, most));
}

int64_t nearest_divisor(int64_t extent, int64_t wanted) {
  wanted = CLAMP(wanted, 1, extent);
  int64_t above = divisor_from(extent, wanted), below = divisor_up_to(extent, wanted);
  return (double)above * (double)below <= (double)wanted * (double)wanted ? above : below;
}

int64_t shape_count(Shape shape) {
  int64_t count = 1;
  for (int axis = 0; axis < shape.rank; axis++)
    if (__builtin_mul_overflow(count, shape.size[axis], &count))
      return INT64_MAX;
  return count;
}

bool shape_equal(Shape a, Shape b) {
  return a.rank == b.rank && memcmp(a.size, b.size, a.rank * sizeof *a.size) == 0;
}

Shape shape_insert(Shape shape, int axis, int64_t size) {
  assert(shape.rank < MAX_RANK && axis <= shape.rank);
  memmove(&shape.size[axis + 1], &shape.size[axis], (shape.rank++ - axis) * sizeof size);
  shape.size[axis] = size;
  return shape;
}

Shape shape_remove(Shape shape, int axis) {
  assert(axis < shape.rank);
  memmove(&shape.size[axis], &shape.size[axis + 1], (--shape.rank - axis) * sizeof *shape.size);
  shape.size[shape.rank] = 0;
  return shape;
}

bool shape_broadcast(Shape a, Shape b, Shape *result) {
  if (a.rank < b.rank)
    return shape_broadcast(b, a, result);
  for (int axis = 0; axis < b.rank; axis++) {
    int64_t *size = &a.size[a.rank - b.rank + axis];
    if (*size != b.size[axis] && *size != 1 && b.size[axis] != 1)
      return false;
    *size = MAX(*size, b.size[axis]);
  }
  *result = a;
  return true;
}

void shape_unravel(Shape shape, int64_t position, int64_t *index) {
  for (int axis = shape.rank - 1; axis >= 0; axis--) {
    index[axis] = position % shape.size[axis];
    position /= shape.size[axis];
  }
}

int64_t shape_ravel(Shape shape, const int64_t *index) {
  int64_t position = 0;
  for (int axis = 0; axis < shape.rank; axis++)
    position = position * shape.size[axis] + index[axis];
  return position;
}

void shape_print(GString *out, Shape shape) {
  g_string_append_c(out, '[');
  for (int axis = 0; axis < shape.rank; axis++)
    g_string_append_printf(out, "%s%" PRId64, axis ? ", " : "", shape.size[axis]);
  g_string_append_c(out, ']');
}
