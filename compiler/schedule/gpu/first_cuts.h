// The ways worth trying to cut a chain's first stage into parts.
#pragma once

#include "compiler/schedule/cut.h"

typedef struct {
  Stage stage; // a copy, with the loops that the digits need
  Digits parts;
  DigitLoops loops;
} FirstCut;

typedef VECTOR(FirstCut) FirstCuts;

FirstCuts first_cuts(const Schedule *schedule, const Stage *stage, Arena *arena);
