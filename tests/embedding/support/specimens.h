// Small data sets, and models of them that keep their random initial weights.
#pragma once

#include "runtime/data/dataset.h"

enum { SAMPLES = 2, CHANNELS = 2, MOST_POINTS = 11 };
#define FRAME_TIME 0.25

typedef enum {
  ON_GRID,       // of 5 x 3, with two parameters and a static field, as all have
  ON_OTHER_GRID, // of 2 x 7
  WITH_GAPS,     // on the first grid: a point is missing throughout, and another in the first frame
  SCATTERED,     // at MOST_POINTS, and in the second trajectory at fewer
} Specimen;

// Writes it, and gives it as it is read back.
Dataset *write_specimen(const char *path, Specimen kind);
Dataset *read_plain(const char *path);

// Writes the folder "model", from "data.h5". The entries may call `net`, a convolution, and `dense`, on any
// axes.
void train_specimen(const char *protocol, const char *entries, const char *sample);

// Smooth in all that a case has, and different along each axis.
#define FLOW                                                                                                 \
  "fn flow(u, case) = tanh(net(with_channels(u, concat([case.statics, sin(case.x) + 0 * case.statics], "     \
  "-1))))"                                                                                                   \
  " * case.parameters[:, none, none]\n"
#define ANY_TIME FLOW "predict(u, t, case) = u / 2 + sin(t)[:, none, none, none] * flow(u, case)"
#define PAIRS "u0, t, u, case from runs.pairs"
#define WINDOWS "u, case from runs.windows"
