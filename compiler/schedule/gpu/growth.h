// Grows a chain from its first stage, on trial: nothing in the schedule changes.
#pragma once

#include "compiler/schedule/cut.h"
#include "compiler/schedule/gpu/readiness.h"

typedef struct {
  int number;
  Stage stage; // a copy, with the loops that the digits need
  DigitLoops loops;
  Stage
      inside; // what runs in the chain: if it sums across parts, a later stage does all that follows the sums
} Member;

// A block runs `count` parts in turn, which differ in one digit.
typedef struct {
  int digit;
  int64_t count;
} Turns;

typedef struct {
  BufferId buffer;
  Ownership ownership;
  bool readable; // by later members
} OwnedBuffer;

typedef struct {
  Digits parts;
  Turns turns; // a count of 0 until a member sums across parts
  VECTOR(Member) members;
  VECTOR(OwnedBuffer) owned; // what the members write
  // Cycles: what the members would take on a full GPU if launches were free, and what they take in the chain.
  double worth, cost;
  double efficiency; // by which chains are compared
} Growth;

// Whether a block is likely to have room for its part of so many floats.
bool fits_on_chip(const Growth *growth, const Target *target, int64_t floats);

// The best chain that starts with a stage that is ready in `wave`, and has the stage `wanted` among its
// members. It has none if the first stage does better alone, and is the one wanted.
Growth grow_chain(const Readiness *readiness, int first, int wanted, int wave, Arena *arena);
