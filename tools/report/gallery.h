// Pictures of single runs, within a fixed budget of values however large the data is.
#pragma once

#include "tools/report/cutout.h"

// Of the first fields of a run, at some of its frames and points.
typedef struct {
  const Outcome *outcome;
  int64_t run, channels, frames;
  Cutout cutout;
} Film;

// With so many values at most, over all its fields; frames go before points do, down to a few.
Film film_plan(const Outcome *outcome, int64_t run, int64_t values, int64_t most_frames);
void film_clear(Film *film);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Film, film_clear)

// Which of the rollout's shown frames it is.
int64_t film_frame(const Film *film, int64_t frame);
// The run's `trajectory` and `window`, with the `times` and `views`. A new reference.
json_t *film_describe(const Film *film);

// Of a list with an error or null for each run: the runs that have one (int64_t), from the least to the
// largest.
GArray *rank_runs(const json_t *errors);

// Those with the median and the largest.
typedef struct {
  int count;
  int64_t runs[2];
} ChosenRuns;

ChosenRuns choose_runs_to_show(const json_t *errors);

// A list of films, each with the truth, the error and any spread of its `fields`. A new reference.
json_t *picture_runs(const Outcome *outcome, ChosenRuns chosen);
