// What a generator makes of its arguments: the sizes of a data set, and how to compute one trajectory.
#pragma once

#include "tools/generators/generators.h"

typedef struct {
  Dataset *dataset; // has the trajectory's points and parameters
  int64_t number;
  GRand *random; // a stream of its own
  float *frames; // to fill in
} Trajectory;

typedef struct {
  DataExtent extent; // given: that of `dataset`
  Dataset *dataset;
  int64_t seed;
  // Called from several threads at once. False if the solution blows up.
  bool (*make)(void *problem, Trajectory trajectory);
  void *problem; // owned
  // The bytes of the problem that are the key to a cached set, with the seed and the numbers of trajectories
  // and frames. They hold all else that the data depends on, and no pointers or padding.
  size_t problem_size;
  const char *remedy; // for a solution that blows up
} Recipe;

void recipe_clear(Recipe *recipe);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recipe, recipe_clear)

typedef bool Generator(const Generation *generation, Recipe *recipe, GError **error);

Generator plan_burgers, plan_cone, plan_cone_by_mach, plan_forced_burgers, plan_navier_stokes,
    plan_navier_stokes_aroma, plan_noise, plan_transport, plan_wave;

// ---- For the generators

const char *generator_name(const Generation *generation);

// Reads the arguments after the name: the generator's own, the seed and the protocol.
bool recipe_read(Recipe *recipe, const Generation *generation, const Option *options, GError **error);

// Makes the default split that of so many trajectories.
void prefer_split(const Generation *generation, double training, double validation, double test);

// Keeps a copy of the problem.
void recipe_set_problem(Recipe *recipe, const void *problem, size_t size);

// Creates the data set, with `frames` after the first over [0, duration], and a grid over [0, 1).
bool recipe_create_dataset(Recipe *recipe, const char *name, int64_t trajectories, int64_t frames,
                           double duration, DataFacts facts, GError **error);

// Spreads an axis of the grid from `first` to `last`, both included.
void space_nodes(Dataset *dataset, int axis, double first, double last);

// Fails unless `points` suits a Fourier transform.
bool require_even_points(const Generation *generation, int64_t points, int most, GError **error);

bool require_at_most(const Generation *generation, const char *name, double value, int most, GError **error);

// ---- For those who follow a recipe

// Takes a finished trajectory's frames, from any thread.
typedef struct {
  bool (*keep)(void *context, int64_t number, const float *frames, size_t bytes, GError **error);
  void *context;
} TrajectorySink;

// Makes all trajectories: into the sink, or if that is NULL into the values of the data set.
bool recipe_follow(const Recipe *recipe, const Generation *generation, const TrajectorySink *sink,
                   GError **error);
