// Which stages have been given a wave, and so which others can run. A wave is a set of independent launches.
#pragma once

#include "compiler/ir/stage.h"

typedef VECTOR(int) StageList;

enum { UNPLACED = -1 };

typedef struct {
  Schedule *schedule;
  Arena *arena;
  VECTOR(StageList) writers, readers; // of each region; writers include those of its pieces
  VECTOR(int) wave;                   // of each stage
} Readiness;

Readiness readiness_create(Schedule *schedule, Arena *arena);

// Appends the stage that now does some of the stores of stage `split`, which has new ones instead.
void readiness_add_combination(Readiness *readiness, int split, Stage combine);

// A stage that reads no memory, such as the zeros of a margin. It is placed together with its first reader.
bool is_filler(const Stage *stage);

// Whether all that a stage waits for is in a wave before `wave`, is a filler, or is marked in `members`,
// which may be NULL. The readers of a variable that it overwrites must be in earlier waves.
bool is_ready(const Readiness *readiness, int stage, int wave, const bool *members);

// An unplaced filler that a stage waits for and that is not marked in `members`; -1 if there is none.
int waiting_filler(const Readiness *readiness, int stage, const bool *members);
