// The options of `eval` and `predict` that say what to roll out.
#pragma once

#include "runtime/prediction/rollout.h"
#include "tools/nsmc/settings.h"

typedef struct {
  char *query;
  int start;
  int64_t window;         // 0 for none; AS_TRAINED unless it was given
  gboolean latent;        // whether it is written too
  RolloutRequest request; // with what the options alone settle; it owns the times
} RolloutOptions;

enum { AS_TRAINED = -1 };

// A command that gives no scores, and so no JSON, gets a few more.
bool rollout_options_parse(RolloutOptions *options, Settings *settings, const Command *command,
                           char **arguments, GError **error);
void rollout_options_clear(RolloutOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RolloutOptions, rollout_options_clear)
