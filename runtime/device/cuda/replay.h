// A program on a GPU. All its phases after the setup are captured once as a CUDA graph, so that a run costs
// the host one call; the launches of a phase lie on parallel branches of it.
#pragma once

#include "runtime/device/cuda/gpu.h"
#include "runtime/device/device.h"

typedef struct Replay Replay;

// functions[i] is the program's kernel i. The GPU and the program must outlive the result.
Replay *replay_create(const Gpu *gpu, const Program *program, void *const *functions,
                      const Bindings *bindings, GError **error);
// Its work must have ended.
void replay_destroy(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_destroy)

// How many of the launches that have a `product` run their own kernel instead.
int replay_generated_products(const Replay *replay);

// Both as DeviceMethods.run, where `first_phase` is 0 or the first after the setup. Timing starts the
// launches one by one, outside the graph.
bool replay_run(const Replay *replay, int first_phase, GError **error);
bool replay_time(const Replay *replay, int first_phase, double *seconds, GError **error);
