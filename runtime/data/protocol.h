// Which frames are trained on and which are tested: the split, and how long trajectories are cut into runs.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/data/request.h"

typedef struct {
  double training, validation, test; // they add up to 1
} SplitShares;

extern const OptionType OPTION_SHARES; // SplitShares, from three numbers, or two with no validation

// Each count is 0 if it is not given.
typedef struct {
  SplitShares shares;
  int64_t window;  // the frames of a run
  int64_t seen;    // those of them that training sees
  int64_t history; // the frames of a start
} Protocol;

#define DEFAULT_PROTOCOL ((Protocol){.shares = {0.8, 0.1, 0.1}})

// Rows for a table of options.
// clang-format off
#define RUN_OPTIONS(protocol)                              \
  {"window", &OPTION_COUNT_OR_NONE, &(protocol)->window},  \
  {"seen", &OPTION_COUNT_OR_NONE, &(protocol)->seen},      \
  {"history", &OPTION_COUNT_OR_NONE, &(protocol)->history}
#define PROTOCOL_OPTIONS(protocol) {"split", &OPTION_SHARES, &(protocol)->shares}, RUN_OPTIONS(protocol)
// clang-format on

// How many frames of a run are given, and not predicted.
static inline int64_t given_frames(const Protocol *protocol) {
  return MAX(protocol->history, 1);
}

// Cuts each run of the part into the protocol's windows, and leaves out the frames that fill none.
bool cut_into_windows(const Dataset *dataset, const Protocol *protocol, DataPart *part, GError **error);

// By trajectory in file order, or by time if there is one trajectory.
typedef struct {
  bool by_time;
  DataPart training;
  // Has no trajectories if its share is 0. Split by time, it begins early, with the true frames that its
  // first prediction starts from.
  DataPart test;
  DataPart validation; // likewise, but not yet cut into windows
} Split;

bool split_dataset(const Dataset *dataset, const Protocol *protocol, Split *split, GError **error);
