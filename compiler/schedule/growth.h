// Grows a chain from its first stage, on trial: nothing in the schedule changes.
#pragma once

#include "compiler/schedule/cut.h"
#include "compiler/schedule/readiness.h"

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
  double gain;               // cycles saved, against a launch for each member
} Growth;

// The best chain that starts with a stage that is ready in `wave`; it has no members if none gains.
Growth grow_chain(const Readiness *readiness, int first, int wave, Arena *arena);
