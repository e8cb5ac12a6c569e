// The sizes of a tensor's axes. Tensors hold float32, are never empty, and are row-major wherever a user
// can see them.
#pragma once

#include <assert.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_RANK = 10 };
#define MAX_ELEMENTS ((int64_t)INT32_MAX)

typedef struct {
  int rank;
  int64_t size[MAX_RANK];
} Shape;

#define SHAPE(...)                                                                                           \
  ((Shape){.rank = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), .size = {__VA_ARGS__}})
#define SCALAR_SHAPE ((Shape){.rank = 0})

// A set of axes or of loops: bit i stands for number i.
typedef uint32_t Mask;

static inline Mask mask_of(int member) {
  assert((unsigned)member < 32);
  return (Mask)1 << member;
}

static inline bool mask_has(Mask mask, int member) {
  return mask & mask_of(member);
}

static inline int64_t divide_up(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}

static inline int64_t round_up(int64_t a, int64_t multiple) {
  return divide_up(a, multiple) * multiple;
}

// The divisors of `extent` that are next above and below a number from 1 to `extent`, or are that number.
int64_t divisor_from(int64_t extent, int64_t least);
int64_t divisor_up_to(int64_t extent, int64_t most);

// The divisor of `extent` that is nearest to `wanted` by ratio.
int64_t nearest_divisor(int64_t extent, int64_t wanted);

// The number of elements, saturating at INT64_MAX.
int64_t shape_count(Shape shape);
bool shape_equal(Shape a, Shape b);
Shape shape_insert(Shape shape, int axis, int64_t size);
Shape shape_remove(Shape shape, int axis);

// NumPy's broadcasting. False if the shapes do not agree.
bool shape_broadcast(Shape a, Shape b, Shape *result);

// Row-major conversions between a position and one index for each axis.
void shape_unravel(Shape shape, int64_t position, int64_t *index);
int64_t shape_ravel(Shape shape, const int64_t *index);

// Appends "[2, 3]".
void shape_print(GString *out, Shape shape);
