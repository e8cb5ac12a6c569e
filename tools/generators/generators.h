// Data sets that are computed rather than read: `generate("NAME", ...)`.
#pragma once

#include "runtime/data/protocol.h"
#include "runtime/data/statistics.h"

typedef struct {
  const Request *request; // whose first positional argument is the generator's name
  DataExtent extent;
  int threads;        // the data does not depend on it
  Protocol *protocol; // takes the arguments that describe it; if NULL, they are errors
} Generation;

Dataset *generate(const Generation *generation, GError **error);

// ---- For the generators

Dataset *generate_burgers(const Generation *generation, GError **error);
Dataset *generate_forced_burgers(const Generation *generation, GError **error);
Dataset *generate_noise(const Generation *generation, GError **error);
Dataset *generate_transport(const Generation *generation, GError **error);

// Reads the arguments after the name.
bool generation_read(const Generation *generation, const Option *options, GError **error);

// Spreads the frames over [0, duration], and the points of each axis of a grid over [0, 1).
void space_evenly(Dataset *dataset, double duration);

// Fills in all that belongs to one trajectory, or fails. Called from several threads at once.
typedef bool (*TrajectoryMaker)(const void *problem, GRand *random, Dataset *dataset, int64_t trajectory);

// Each trajectory has a random stream of its own. Gives the first that failed, or -1.
int64_t make_trajectories(Dataset *dataset, TrajectoryMaker make, const void *problem, int64_t seed,
                          int threads);
