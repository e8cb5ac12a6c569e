// The functions of nsm.h: they check what they are given, and keep the caller's floating-point mode out.
#include "runtime/embedding/calls/handle.h"

#include <fenv.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define NAME(array) [array] = #array
static const char *const ARRAY_NAMES[NSM_ARRAY_COUNT] = {NAME(NSM_START),
                                                         NAME(NSM_PARAMETERS),
                                                         NAME(NSM_STATICS),
                                                         NAME(NSM_POINTS),
                                                         NAME(NSM_QUERY_POINTS),
                                                         NAME(NSM_MASK),
                                                         NAME(NSM_TIMES),
                                                         NAME(NSM_WEIGHTS),
                                                         NAME(NSM_LATENT),
                                                         NAME(NSM_FIELD),
                                                         NAME(NSM_START_GRADIENT),
                                                         NAME(NSM_PARAMETERS_GRADIENT),
                                                         NAME(NSM_STATICS_GRADIENT),
                                                         NAME(NSM_POINTS_GRADIENT),
                                                         NAME(NSM_QUERY_POINTS_GRADIENT),
                                                         NAME(NSM_TIME_GRADIENT)};
#undef NAME

bool refuse(nsm_model *model, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(model->message, sizeof model->message, format, arguments);
  va_end(arguments);
  model->has_failed = true;
  return false;
}

static bool is_usable(const nsm_model *model) {
  return model && model->is_loaded;
}

// A solver may trap on exceptions that kernels raise in lanes they then discard, or round in another way.
static void enter_default_mode(fenv_t *callers) {
  fegetenv(callers);
  fesetenv(FE_DFL_ENV);
}

static bool enter_call(nsm_model *model, fenv_t *callers) {
  enter_default_mode(callers);
  if (is_usable(model))
    model->has_failed = false;
  return is_usable(model);
}

static int leave_call(const fenv_t *callers, bool succeeded) {
  fesetenv(callers);
  return !succeeded;
}

// ---- The handle

static bool fetch_times(nsm_model *model) {
  return model->blueprint.arrays[NSM_TIMES].rank == 0 ||
         backend_copy(model, model->times, model->buffers[BUFFER_LEAD_TIMES], model->blueprint.frames,
                      ROUTE_OUT);
}

static bool allocate_on_host(nsm_model *model) {
  const Blueprint *blueprint = &model->blueprint;
  int64_t widest = blueprint->batch;
  for (int array = 0; !model->is_on_host && array < NSM_ARRAY_COUNT; array++)
    widest = blueprint->arrays[array].width > widest ? blueprint->arrays[array].width : widest;
  model->staging = calloc(widest, sizeof(float));
  model->times = calloc(blueprint->frames, sizeof(float));
  model->tape = calloc(blueprint->options.gradient_steps + 1, sizeof(Run));
  return (model->staging && model->times && model->tape) || refuse(model, "not enough memory");
}

nsm_model *nsm_load(const char *path, const nsm_options *options) {
  nsm_model *model = calloc(1, sizeof *model);
  if (!model)
    return NULL;
  fenv_t callers;
  enter_default_mode(&callers); // which the threads that are started here inherit
  model->is_loaded = (path || refuse(model, "the path is NULL")) &&
                     backend_open(model, path, options ? options : &(nsm_options){0}) &&
                     allocate_on_host(model) && fetch_times(model);
  fesetenv(&callers);
  return model;
}

void nsm_free(nsm_model *model) {
  if (!model)
    return;
  backend_close(model);
  free(model->staging);
  free(model->times);
  free(model->tape);
  free(model);
}

const char *nsm_error(const nsm_model *model) {
  return !model              ? "there is no handle: it was not loaded, or memory ran out"
         : model->has_failed ? model->message
                             : NULL;
}

// ---- Questions

const char *nsm_describe(const nsm_model *model) {
  return is_usable(model) ? model->blueprint.description : "";
}

static const ArrayLayout *find_array(const nsm_model *model, nsm_array array) {
  bool exists = is_usable(model) && (unsigned)array < NSM_ARRAY_COUNT && model->blueprint.arrays[array].rank;
  return exists ? &model->blueprint.arrays[array] : NULL;
}

int nsm_shape(const nsm_model *model, nsm_array array, int64_t shape[NSM_MAX_RANK]) {
  const ArrayLayout *layout = find_array(model, array);
  for (int axis = 0; layout && shape && axis < layout->rank; axis++)
    shape[axis] = layout->shape[axis];
  return layout ? layout->rank : 0;
}

int64_t nsm_size(const nsm_model *model, nsm_array array) {
  const ArrayLayout *layout = find_array(model, array);
  return layout ? layout->rows * layout->width : 0;
}

const char *nsm_names(const nsm_model *model, nsm_array array) {
  array = array == NSM_FIELD ? NSM_START : array;
  return find_array(model, array) && array <= NSM_STATICS ? model->blueprint.names[array] : "";
}

double nsm_time_step(const nsm_model *model) {
  return is_usable(model) ? model->blueprint.time_step : 0;
}

double nsm_duration(const nsm_model *model) {
  return is_usable(model) ? model->blueprint.duration : 0;
}

// ---- Arrays

static const char *hint_for(const nsm_model *model, nsm_array array) {
  if ((array == NSM_WEIGHTS || array > NSM_FIELD) && !model->blueprint.options.gradient_steps)
    return "; gradients need the option gradient_steps";
  return array == NSM_MASK && !model->blueprint.options.masked ? "; that needs the option masked" : "";
}

static bool check_array(nsm_model *model, nsm_array array, const void *values) {
  if ((unsigned)array >= NSM_ARRAY_COUNT)
    return refuse(model, "there is no array number %d", (int)array);
  if (!find_array(model, array))
    return refuse(model, "the model has no %s%s", ARRAY_NAMES[array], hint_for(model, array));
  return values || refuse(model, "the values of %s are NULL", ARRAY_NAMES[array]);
}

static bool check_is_set(nsm_model *model, nsm_array array) {
  return model->is_set[array] || !model->blueprint.arrays[array].is_required ||
         refuse(model, "the model needs %s: set it first", ARRAY_NAMES[array]);
}

static bool check_has_begun(nsm_model *model) {
  return model->journey.has_begun || refuse(model, "there is no rollout: set NSM_START first");
}

static bool begin_from(nsm_model *model, nsm_array source, const void *values, Form form) {
  if (source == NSM_LATENT && model->blueprint.given > 1)
    return refuse(model, "the model has a history, so it cannot begin from one latent");
  for (nsm_array array = NSM_PARAMETERS; array < NSM_WEIGHTS; array++)
    if (!check_is_set(model, array))
      return false;
  model->journey.has_begun = write_array(model, source, values, form) && journey_begin(model, source);
  return model->journey.has_begun;
}

// The rollout under way was made for the old ones, and so ends.
static bool take_times(nsm_model *model) {
  model->journey.has_begun = false;
  return fetch_times(model);
}

static bool set_array(nsm_model *model, nsm_array array, const void *values, Form form) {
  if (!check_array(model, array, values))
    return false;
  if (array > NSM_LATENT)
    return refuse(model, "%s is a result, and cannot be set", ARRAY_NAMES[array]);
  if (array == NSM_START || array == NSM_LATENT)
    return begin_from(model, array, values, form);
  Journey *journey = &model->journey;
  journey->is_differentiated = false;
  journey->is_decoded &= array == NSM_WEIGHTS;
  journey->can_be_repeated &= array == NSM_WEIGHTS || array == NSM_QUERY_POINTS;
  model->is_set[array] = write_array(model, array, values, form) && (array != NSM_TIMES || take_times(model));
  return model->is_set[array];
}

static bool get_array(nsm_model *model, nsm_array array, void *values, Form form) {
  if (!check_array(model, array, values))
    return false;
  if (array < NSM_LATENT)
    return refuse(model, "%s is an input, and cannot be read", ARRAY_NAMES[array]);
  if (!check_has_begun(model) || (array == NSM_FIELD && !journey_decode(model)) ||
      (array > NSM_FIELD && !(check_is_set(model, NSM_WEIGHTS) && journey_differentiate(model))))
    return false;
  bool is_state = array == (has_map(&model->blueprint, MAP_DECODE) ? NSM_LATENT : NSM_FIELD),
       is_finite = true;
  Slot from =
      is_state ? state_slot(model, model->journey.current) : (Slot){model->blueprint.arrays[array].buffer, 0};
  // A start comes back as it was given, with its missing values.
  bool is_given = array == NSM_FIELD && is_state && model->journey.runs == 0;
  return read_array(model, array, from, values, form, &is_finite) &&
         (is_finite || is_given ||
          refuse(model, "%s is not finite: an input has NaN or infinity, or the model has diverged",
                 ARRAY_NAMES[array]));
}

// ---- Work

static int call_set(nsm_model *model, nsm_array array, const void *values, Form form) {
  fenv_t callers;
  return leave_call(&callers, enter_call(model, &callers) && set_array(model, array, values, form));
}

static int call_get(nsm_model *model, nsm_array array, void *values, Form form) {
  fenv_t callers;
  return leave_call(&callers, enter_call(model, &callers) && get_array(model, array, values, form));
}

static int call_predict(nsm_model *model, const void *start, double time, void *field, Form form) {
  fenv_t callers;
  return leave_call(&callers, enter_call(model, &callers) && set_array(model, NSM_START, start, form) &&
                                  journey_step(model, time) && get_array(model, NSM_FIELD, field, form));
}

int nsm_step(nsm_model *model, double time) {
  fenv_t callers;
  return leave_call(&callers,
                    enter_call(model, &callers) && check_has_begun(model) && journey_step(model, time));
}

static bool set_seed(nsm_model *model, int seed) {
  if (seed < 0 || seed >> SEED_BITS)
    return refuse(model, "a seed must be from 0 to %d, not %d", (1 << SEED_BITS) - 1, seed);
  model->draw = (int64_t)seed << SEED_BITS;
  return true;
}

int nsm_seed(nsm_model *model, int seed) {
  fenv_t callers;
  return leave_call(&callers, enter_call(model, &callers) && set_seed(model, seed));
}

int nsm_predict(nsm_model *model, const float *start, double time, float *field) {
  return call_predict(model, start, time, field, AS_FLOAT);
}

int nsm_predict_double(nsm_model *model, const double *start, double time, double *field) {
  return call_predict(model, start, time, field, AS_DOUBLE);
}

int nsm_predict_device(nsm_model *model, const float *start, double time, float *field) {
  return call_predict(model, start, time, field, ON_DEVICE);
}

int nsm_set(nsm_model *model, nsm_array array, const float *values) {
  return call_set(model, array, values, AS_FLOAT);
}

int nsm_set_double(nsm_model *model, nsm_array array, const double *values) {
  return call_set(model, array, values, AS_DOUBLE);
}

int nsm_set_device(nsm_model *model, nsm_array array, const float *values) {
  return call_set(model, array, values, ON_DEVICE);
}

int nsm_get(nsm_model *model, nsm_array array, float *values) {
  return call_get(model, array, values, AS_FLOAT);
}

int nsm_get_double(nsm_model *model, nsm_array array, double *values) {
  return call_get(model, array, values, AS_DOUBLE);
}

int nsm_get_device(nsm_model *model, nsm_array array, float *values) {
  return call_get(model, array, values, ON_DEVICE);
}
