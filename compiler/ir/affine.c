#include "compiler/ir/affine.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int64_t digits_parts(const Digits *digits) {
  int64_t parts = 1;
  for (int digit = 0; digit < digits->count; digit++)
    parts *= digits->extent[digit];
  return parts;
}

Affine affine_counter(int loop) {
  Affine counter = {0};
  counter.step[loop] = 1;
  return counter;
}

Affine affine_add(Affine a, int64_t factor, const Affine *b) {
  a.offset += factor * b->offset;
  for (int loop = 0; loop <= MAX_LOOPS; loop++)
    a.step[loop] += factor * b->step[loop];
  return a;
}

bool affine_equal(const Affine *a, const Affine *b) {
  return memcmp(a, b, sizeof *a) == 0;
}

Mask affine_loops(const Affine *affine, const Loops *loops) {
  Mask used = 0;
  for (int loop = 0; loop < loops->count; loop++)
    if (affine->step[loop] && loops->extent[loop] > 1)
      used |= mask_of(loop);
  return used;
}

void affine_range(const Affine *affine, const Loops *loops, int64_t *lowest, int64_t *highest) {
  *lowest = *highest = affine->offset;
  for (int loop = 0; loop < loops->count; loop++) {
    int64_t reach = affine->step[loop] * (loops->extent[loop] - 1);
    *(reach < 0 ? lowest : highest) += reach;
  }
}

static Split split_at_divisor(const Affine *remainder, int64_t divisor, const Loops *loops) {
  for (int loop = 0; loop < loops->count && loops->count < MAX_LOOPS; loop++) {
    int64_t step = llabs(remainder->step[loop]);
    if (step == 0 || divisor % step != 0)
      continue;
    int64_t inner = divisor / step;
    if (loops->extent[loop] > inner && loops->extent[loop] % inner == 0)
      return (Split){loop, inner};
  }
  return (Split){NO_LOOP, 0};
}

bool affine_divide(const Affine *affine, int64_t divisor, const Loops *loops, Affine *quotient,
                   Affine *remainder, Split *wanted) {
  Affine high = {0}, low = {0};
  for (int loop = 0; loop < loops->count; loop++) {
    if (loops->extent[loop] > 1) {
      high.step[loop] = affine->step[loop] / divisor;
      low.step[loop] = affine->step[loop] % divisor;
    }
  }
  int64_t lowest, highest;
  affine_range(&low, loops, &lowest, &highest);
  low.offset = ((affine->offset + lowest) % divisor + divisor) % divisor - lowest;
  if (low.offset + highest >= divisor) {
    *wanted = split_at_divisor(&low, divisor, loops);
    return false;
  }
  high.offset = (affine->offset - low.offset) / divisor;
  *quotient = high;
  *remainder = low;
  return true;
}

Affine affine_ravel(Shape shape, const Affine *index) {
  Affine position = {0};
  for (int axis = 0; axis < shape.rank; axis++)
    position = affine_add(index[axis], shape.size[axis], &position);
  return position;
}

void affine_lay_out(Affine *address, int64_t *size, const Loops *loops, Mask which, const Affine *guide) {
  while (which) {
    int next = NO_LOOP;
    for (int loop = loops->count - 1; loop >= 0; loop--)
      if (mask_has(which, loop) && (next == NO_LOOP || ABS(guide->step[loop]) < ABS(guide->step[next])))
        next = loop;
    assert(next != NO_LOOP);
    address->step[next] = *size;
    *size *= loops->extent[next];
    which &= ~mask_of(next);
  }
}

void affine_broadcast(Shape shape, Shape operand, const Affine *index, Affine *source) {
  for (int axis = 0; axis < operand.rank; axis++)
    source[axis] = operand.size[axis] == 1 ? (Affine){0} : index[shape.rank - operand.rank + axis];
}

int loops_split(Loops *loops, Split split) {
  assert(loops->count < MAX_LOOPS && loops->extent[split.loop] % split.inner == 0);
  int inner = loops->count++;
  loops->extent[inner] = split.inner;
  loops->extent[split.loop] /= split.inner;
  if (mask_has(loops->reduced, split.loop))
    loops->reduced |= mask_of(inner);
  return inner;
}

void affine_split(Affine *affine, Split split, int new_loop) {
  affine->step[new_loop] = affine->step[split.loop];
  affine->step[split.loop] *= split.inner;
}

Mask loops_all(const Loops *loops) {
  Mask all = 0;
  for (int loop = 0; loop < loops->count; loop++)
    if (loops->extent[loop] > 1)
      all |= mask_of(loop);
  return all;
}

int64_t loops_trips(const Loops *loops, Mask which) {
  int64_t trips = 1;
  for (int loop = 0; loop < loops->count; loop++)
    if (mask_has(which, loop))
      trips *= loops->extent[loop];
  return trips;
}

static void print_sign(GString *out, size_t start, int64_t value) {
  if (out->len > start)
    g_string_append(out, value < 0 ? " - " : " + ");
  else if (value < 0)
    g_string_append_c(out, '-');
}

void affine_print(GString *out, const Affine *affine) {
  size_t start = out->len;
  for (int loop = 0; loop <= MAX_LOOPS; loop++) {
    int64_t step = affine->step[loop];
    if (step == 0)
      continue;
    print_sign(out, start, step);
    if (imaxabs(step) != 1)
      g_string_append_printf(out, "%jd*", imaxabs(step));
    g_string_append_printf(out, "i%d", loop);
  }
  if (affine->offset != 0 || out->len == start) {
    print_sign(out, start, affine->offset);
    g_string_append_printf(out, "%jd", imaxabs(affine->offset));
  }
}
