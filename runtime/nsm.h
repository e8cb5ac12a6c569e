// Calling a model that nsmc has trained, from C or C++. libnsm and `nsmc export` both provide these calls.
//
//   nsm_model *model = nsm_load("model.safetensors", NULL);
//   if (nsm_predict(model, u0, 0.5, u))
//     fprintf(stderr, "%s\n", nsm_error(model));
//   nsm_free(model);
//
// Values and times are in the units of the training data. Arrays are dense and row-major, so the last axis
// varies fastest: a field is u[x][y][z][channel]. A call that gives an int, but for nsm_shape, gives 0 on
// success. No call prints, exits or changes the floating-point mode, and only nsm_load allocates. One thread
// at a time may use a handle; handles share nothing.
#ifndef NSM_H
#define NSM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nsm_model nsm_model;

enum { NSM_CPU, NSM_CUDA };
enum { NSM_F32, NSM_TF32, NSM_BF16 };

// Zero is the default of each.
typedef struct {
  int device;          // NSM_CPU or NSM_CUDA
  int gpu;             // which of the visible ones, counting round them, so that a rank's number will do
  int precision;       // what products may round their operands to: NSM_F32, NSM_TF32 or NSM_BF16
  int threads;         // the caller's own included; default: 1
  int batch;           // samples in each array; default: one, and no axis for them
  int grid[3], points; // other sizes than those of training, or so many scattered points
  int query_grid[3], query_points; // the same for the results, if they are wanted somewhere else
  int masked;                      // whether some points have no values
  int frames;                      // of a model that predicts all its times at once; default: as in training
  int gradient_steps;              // the most steps that gradients go back through; default: no gradients
} nsm_options;

// Without options.batch, the shapes lack that axis. `space` is the grid's axes, or one of points.
typedef enum {
  // For nsm_set.
  NSM_START,        // [batch, history if any, ...space, channels]; set it last, since it begins a rollout
  NSM_PARAMETERS,   // [batch, parameters]
  NSM_STATICS,      // [batch, ...space, statics]
  NSM_POINTS,       // [batch if scattered, ...space, coordinates]; default: the grid of training
  NSM_QUERY_POINTS, // the same, for the results
  NSM_MASK,         // [batch, ...space]: 1 for a point that counts, as all do by default, and else 0
  NSM_TIMES,        // [frames]: the lead times of a model that predicts them all at once
  NSM_WEIGHTS,      // as NSM_FIELD; the gradients are those of sum(weights * field)
  // For both. Setting it begins a rollout.
  NSM_LATENT, // [batch, ...latent], at the rollout's time
  // For nsm_get.
  NSM_FIELD,          // [batch, ...space, channels], at the rollout's time
  NSM_START_GRADIENT, // this and the next four have the shapes of their inputs
  NSM_PARAMETERS_GRADIENT,
  NSM_STATICS_GRADIENT,
  NSM_POINTS_GRADIENT,
  NSM_QUERY_POINTS_GRADIENT,
  NSM_TIME_GRADIENT, // [batch], or [1]; of a model that can stop at any time
  NSM_ARRAY_COUNT
} nsm_array;

// `path` is a model file or its folder; `options` may be NULL. If it fails, nsm_error says why, and every
// call on the handle fails. Free the handle either way.
nsm_model *nsm_load(const char *path, const nsm_options *options);
void nsm_free(nsm_model *model);

// Why the handle's latest call failed, or NULL if it did not. The text is good until the next call.
const char *nsm_error(const nsm_model *model);

// What runs the model, as in "CPU, 2 threads, AVX2". It names any slower path that had to be taken.
const char *nsm_describe(const nsm_model *model);

enum { NSM_MAX_RANK = 6 };

// The array's rank, and its number of values. Both are 0 if the model has no such array.
int nsm_shape(const nsm_model *model, nsm_array array, int64_t shape[NSM_MAX_RANK]);
int64_t nsm_size(const nsm_model *model, nsm_array array);

// What lies along the last axis of NSM_START, NSM_FIELD, NSM_PARAMETERS or NSM_STATICS, as the file of
// training data named it: "p (Pa), v[0] (m/s), v[1] (m/s)". Empty for other arrays, and if the model does not
// know.
const char *nsm_names(const nsm_model *model, nsm_array array);

// The time between the model's steps, and between the frames of a history; 0 if it has neither.
double nsm_time_step(const nsm_model *model);
// The longest lead time that it was trained on.
double nsm_duration(const nsm_model *model);

// The field at `time` after the start: nsm_set of NSM_START, nsm_step, and nsm_get of NSM_FIELD.
int nsm_predict(nsm_model *model, const float *start, double time, float *field);
int nsm_predict_double(nsm_model *model, const double *start, double time, double *field);

// The values are copied, and hold until they are set again.
int nsm_set(nsm_model *model, nsm_array array, const float *values);
int nsm_set_double(nsm_model *model, nsm_array array, const double *values);

// Moves the rollout on by `time`.
int nsm_step(nsm_model *model, double time);

// Fails, having written them, if the values are not all finite.
int nsm_get(nsm_model *model, nsm_array array, float *values);
int nsm_get_double(nsm_model *model, nsm_array array, double *values);

// The same for arrays in the memory of the handle's device. Work that writes them must have finished, and
// this work has when the call returns. Nothing checks that a GPU's results are finite.
int nsm_predict_device(nsm_model *model, const float *start, double time, float *field);
int nsm_set_device(nsm_model *model, nsm_array array, const float *values);
int nsm_get_device(nsm_model *model, nsm_array array, float *values);

// Begins a model's random numbers again, from a seed of 0 to 16777215. They begin from 0 when it is loaded.
int nsm_seed(nsm_model *model, int seed);

#ifdef __cplusplus
}
#endif

#endif
