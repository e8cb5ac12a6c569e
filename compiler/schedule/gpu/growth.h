// Grows a chain from its first stage, on trial: nothing in the schedule changes.
#pragma once

#include "compiler/schedule/cut.h"
#include "compiler/schedule/gpu/readiness.h"

typedef struct {
  int number;
  Stage stage; // a copy, with the loops that the digits need
  DigitLoops loops;
} Member;

typedef struct {
  BufferId buffer;
  Ownership ownership;
  bool readable; // by later members
} OwnedBuffer;

typedef struct {
  Digits parts;
  VECTOR(Member) members;
  VECTOR(OwnedBuffer) owned; // what the members write
  // Cycles: what the members would take on a full GPU if launches were free, and what they take in the chain.
  double worth, cost;
} Growth;

// The best chain that starts with a stage that is ready in `wave`; it has no members if the stage does better
// alone.
Growth grow_chain(const Readiness *readiness, int first, int wave, Arena *arena);
