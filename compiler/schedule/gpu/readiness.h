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
  // Each wave looks only at the stages that are awake, or a deep model would take quadratic time.
  VECTOR(bool) asleep;
  VECTOR(StageList) sleepers; // of each stage: those to wake when it is placed
} Readiness;

Readiness readiness_create(Schedule *schedule, Arena *arena);

void readiness_place(Readiness *readiness, int number, int wave);

// Lets a stage that was to run on demand run by itself.
void readiness_call_for(Readiness *readiness, int number);

// Appends a stage that writes a new buffer, and lets the unplaced readers of `region` read that instead.
void readiness_add_repetition(Readiness *readiness, RegionId region, Stage repetition);

// Appends the stage that now does some of the stores of stage `split`, which has new ones instead.
void readiness_add_combination(Readiness *readiness, int split, Stage combine);

// A stage that reads no memory, such as the zeros of a margin. It is placed together with its first reader.
bool is_filler(const Stage *stage);

enum { NOTHING = -1, LATER_WAVE = -2 };

// What `stage`, which is all or part of stage `number`, waits for before it can run in `wave`, after the
// stages marked in `members` (which may be NULL): the number of an unplaced stage whose result it reads, or
// one of the above.
int awaited_stage(const Readiness *readiness, int number, const Stage *stage, int wave, const bool *members);

// The first unplaced stage from number `from` on that can start something in `wave`; or NOTHING. It is no
// filler, does not run on demand, and waits only for such stages as are ready themselves.
int next_ready_stage(Readiness *readiness, int from, int phase, int wave);
