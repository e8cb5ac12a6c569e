// Index arithmetic. Every index and every address in a loop nest is affine in its loop counters, so that no
// kernel divides or tests bounds.
#pragma once

#include "compiler/ir/shape.h"

enum { MAX_LOOPS = 15, NO_LOOP = -1 };

static inline Mask mask_or_none(int loop) {
  return loop == NO_LOOP ? 0 : mask_of(loop);
}

// Loop i counts from 0 to extent[i] - 1.
typedef struct {
  int count;
  int64_t extent[MAX_LOOPS];
  Mask reduced; // the loops that a reduction runs over; the others are parallel
} Loops;

// offset + the sum of step[i] * counter i. The last step is spare, for a counter that lowering adds.
typedef struct {
  int64_t offset;
  int64_t step[MAX_LOOPS + 1];
} Affine;

enum { MAX_DIGITS = 5, NO_DIGIT = -1 };

// Numbers equal parts of some work in mixed radix, most significant digit first.
typedef struct {
  int count;
  int64_t extent[MAX_DIGITS];
} Digits;

int64_t digits_parts(const Digits *digits);
// 1 for NO_DIGIT.
static inline int64_t digit_extent(const Digits *digits, int digit) {
  return digit == NO_DIGIT ? 1 : digits->extent[digit];
}

// Asks that `loop` become two: itself, `inner` times shorter, around a new last loop of `inner` trips.
typedef struct {
  int loop;
  int64_t inner;
} Split;

Affine affine_counter(int loop);
// a + factor * b
Affine affine_add(Affine a, int64_t factor, const Affine *b);
bool affine_equal(const Affine *a, const Affine *b);

// The loops of more than one trip that the value depends on.
Mask affine_loops(const Affine *affine, const Loops *loops);
void affine_range(const Affine *affine, const Loops *loops, int64_t *lowest, int64_t *highest);

// Floor division by a constant. False if quotient and remainder are not affine; then `wanted` is a split
// that brings them closer to it, or has NO_LOOP.
bool affine_divide(const Affine *affine, int64_t divisor, const Loops *loops, Affine *quotient,
                   Affine *remainder, Split *wanted);

// The row-major position of an index.
Affine affine_ravel(Shape shape, const Affine *index);

// Gives the loops of `which` the next steps of a dense layout, in the order of their steps in `guide`.
// `*size` is that of the layout so far, and grows.
void affine_lay_out(Affine *address, int64_t *size, const Loops *loops, Mask which, const Affine *guide);

// The index into `operand` of the element that broadcasting it to `shape` puts at `index`.
void affine_broadcast(Shape shape, Shape operand, const Affine *index, Affine *source);

// Splits a loop and gives the new one. Each affine value of the nest must then go through affine_split.
int loops_split(Loops *loops, Split split);
void affine_split(Affine *affine, Split split, int new_loop);

// The loops of more than one trip.
Mask loops_all(const Loops *loops);
int64_t loops_trips(const Loops *loops, Mask which);

// Appends "64*i0 + i2 + 3".
void affine_print(GString *out, const Affine *affine);
