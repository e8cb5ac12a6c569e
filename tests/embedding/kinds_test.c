// Every kind of model, through libnsm, an export and the GPU's doubles: its rollout against that of
// `nsmc predict`, and its gradients against finite differences.
#include "tests/cuda/doubles/select.h"
#include "tests/embedding/support/allocations.h"
#include "tests/embedding/support/api.h"
#include "tests/embedding/support/specimens.h"
#include "tests/support/command.h"
#include "tests/support/modules.h"

#include "runtime/device/cuda/driver.h"

enum { MOST_TIMES = 4, MOST_VALUES = 256, SEED = 7, GRADIENT_STEPS = 12 };

typedef struct {
  const char *name;
  const char *protocol, *entries, *sample;
  double times[MOST_TIMES + 1];
  Specimen trained_on, applied_to;
  nsm_options options;
  const char *export_options; // the same
  int gradients;              // how many inputs have one
  bool on_gpu;
} Kind;

#define MIX "(u[:, 0] / 3 - u[:, -2] / 5 + u[:, -1] / 2)"
#define WITH_HISTORY FLOW "predict(u, t, case) = " MIX " + t[:, none, none, none] * flow(" MIX ", case)"
#define AT_ONCE                                                                                              \
  FLOW "predict_frames(u, t, case) = u[:, none] / 2 + (t + mean(t))[:, none, none, none] * flow(u, "         \
       "case)[:, none]"
// The decoder shows what the padding holds.
#define CODERS                                                                                               \
  "encode(u, case) = sum(case.mask * tanh(dense(concat([u, case.x, case.statics], -1))), 1) / 4\n"           \
  "decode(z, case) = z[:, none] * sin(case.x) + mean(case.x, 1, keep = true)\n"

// clang-format off
static const Kind KINDS[] = {
  {"any time, on another grid", "", ANY_TIME, PAIRS "()", {0.1, 0.7, 3}, ON_GRID, ON_OTHER_GRID,
   {.grid = {2, 7}}, "--grid 2,7", .gradients = 4},
  // The second time is about at the end of a leap, and so begins the next.
  {"any time, in leaps", "", ANY_TIME, PAIRS "(horizon = 2)", {0.1, 0.498, 0.7, 1.8}, .gradients = 4},
  {"a history that is longer than a leap", "history = 3", WITH_HISTORY, PAIRS "(horizon = 2)", {0.25, 1.25, 1.5},
   .gradients = 3},
  {"a history that is shorter", "history = 2", WITH_HISTORY, PAIRS "(horizon = 4)", {0.25, 1.5, 2.25},
   .gradients = 3},
  {"random steps, with gaps", "",
   FLOW "advance(u, case) = u / 2 + flow(u + random_normal(shape(u)), case) * case.mask", WINDOWS "(2)",
   {0.25, 1}, WITH_GAPS, WITH_GAPS, {.masked = 1}, "--masked", .gradients = 3, .on_gpu = true},
  {"windows of frames", "", AT_ONCE, WINDOWS "(4)", {0.5, 0.75, 1, 2}, .gradients = 3},
  {"chosen frames at once", "", AT_ONCE, WINDOWS "()", {0.1, 0.3, 1.1}, .options = {.frames = 3}, "--frames 3",
   .gradients = 3},
  {"latents of scattered points, at others", "history = 2",
   CODERS "advance(z, case) = z[:, 1] - z[:, 0] / 2 + sin(z[:, 1] * case.parameters)", WINDOWS "(3)", {0.25, 0.75},
   SCATTERED, SCATTERED, {.points = MOST_POINTS, .query_points = MOST_POINTS}, "--points 11 --query-points 11",
   .gradients = 5, .on_gpu = true},
  {"loops in two graphs", "",
   "encode(u) = iterate(3, net(u)[:, 0], fn(z) => sin(z) + 1)\npredict(z, t) = z * t[:, none, none]\n"
   "decode(z) = iterate(2, z[:, none] + zeros([1, 5, 1, 1]), fn(u) => dense(u))", PAIRS "()", {0.3, 2},
   .gradients = 0},
};
// clang-format on

typedef struct {
  double values[MOST_VALUES];
} Values;

typedef struct {
  const Kind *kind;
  Dataset *data, *query, *predicted;
  int given;
  Api api;
  nsm_model *model;
  Values inputs[NSM_LATENT];
  const CudaDriver *driver; // if set, values go by way of this array of the GPU:
  CudaAddress on_gpu;
  CudaStream *stream;
} Trial;

static void assert_done(const Trial *trial, int status) {
  if (status != 0 || trial->api.error(trial->model))
    fail_msg("%s", trial->api.error(trial->model));
}

// ---- Arrays

static int64_t size_of(const Trial *trial, nsm_array array) {
  int64_t size = trial->api.size(trial->model, array);
  assert_true(size <= MOST_VALUES);
  return size;
}

static void set(const Trial *trial, nsm_array array, const Values *given) {
  if (!trial->driver) {
    assert_done(trial, trial->api.set_double(trial->model, array, given->values));
    return;
  }
  float singles[MOST_VALUES];
  for (int i = 0; i < MOST_VALUES; i++)
    singles[i] = (float)given->values[i];
  assert_int_equal(trial->driver->cuMemcpyHtoDAsync_v2(trial->on_gpu, singles, sizeof singles, trial->stream),
                   0);
  assert_int_equal(trial->driver->cuStreamSynchronize(trial->stream), 0);
  assert_done(trial, trial->api.set_device(trial->model, array, (const float *)trial->on_gpu));
}

static Values get(const Trial *trial, nsm_array array) {
  Values result = {0};
  if (!trial->driver) {
    assert_done(trial, trial->api.get_double(trial->model, array, result.values));
    return result;
  }
  float singles[MOST_VALUES];
  DoubleCounts before = double_counts();
  assert_done(trial, trial->api.get_device(trial->model, array, (float *)trial->on_gpu));
  assert_int_equal(double_counts().downloads, before.downloads);
  assert_int_equal(trial->driver->cuMemcpyDtoHAsync_v2(singles, trial->on_gpu, sizeof singles, trial->stream),
                   0);
  assert_int_equal(trial->driver->cuStreamSynchronize(trial->stream), 0);
  for (int i = 0; i < size_of(trial, array); i++)
    result.values[i] = singles[i];
  return result;
}

// From so many rows of each trajectory, without the data set's own padding.
static Values pack(const Trial *trial, nsm_array array, const Dataset *data, Table table, int first,
                   int rows) {
  Values packed = {0};
  int64_t width = size_of(trial, array) / SAMPLES / rows, each = table == TABLE_VALUES ? data->frames : 1;
  for (int64_t i = 0; i < SAMPLES * rows * width; i++)
    packed.values[i] =
        dataset_row(data, table, i / width / rows * each + first + i / width % rows)[i % width];
  return packed;
}

static void gather_inputs(Trial *trial) {
  const Dataset *data = trial->data;
  Values *inputs = trial->inputs;
  inputs[NSM_START] = pack(trial, NSM_START, data, TABLE_VALUES, 0, trial->given);
  inputs[NSM_PARAMETERS] = pack(trial, NSM_PARAMETERS, data, TABLE_PARAMETERS, 0, 1);
  inputs[NSM_STATICS] = pack(trial, NSM_STATICS, data, TABLE_STATICS, 0, 1);
  inputs[NSM_MASK] = pack(trial, NSM_MASK, data, TABLE_MASK, 0, 1);
  inputs[NSM_QUERY_POINTS] = pack(trial, NSM_QUERY_POINTS, trial->query, TABLE_POINTS, 0, 1);
  g_autofree float *grid = data->points ? NULL : dataset_points(data);
  for (int i = 0; grid && i < size_of(trial, NSM_POINTS); i++)
    inputs[NSM_POINTS].values[i] = grid[i];
  if (!grid)
    inputs[NSM_POINTS] = pack(trial, NSM_POINTS, data, TABLE_POINTS, 0, 1);
  for (int i = 0; i < MOST_TIMES; i++)
    inputs[NSM_TIMES].values[i] = trial->kind->times[i];
  for (int i = 0; i < MOST_VALUES; i++)
    inputs[NSM_WEIGHTS].values[i] = cos(i * i);
}

// ---- Rollouts

static void begin(const Trial *trial) {
  for (int array = NSM_WEIGHTS; array >= NSM_START; array--)
    if (size_of(trial, array))
      set(trial, array, &trial->inputs[array]);
}

static void step_to(const Trial *trial, int number, double time) {
  assert_done(trial, trial->api.step(trial->model, time - (number ? trial->kind->times[number - 1] : 0)));
}

static void check_rollout(const Trial *trial) {
  assert_done(trial, trial->api.seed(trial->model, SEED));
  begin(trial);
  const Dataset *predicted = trial->predicted;
  for (int number = 0; trial->kind->times[number]; number++) {
    step_to(trial, number, trial->kind->times[number]);
    Values field = get(trial, NSM_FIELD),
           wanted = pack(trial, NSM_FIELD, predicted, TABLE_VALUES, trial->given + number, 1);
    int64_t width = size_of(trial, NSM_FIELD) / SAMPLES;
    for (int sample = 0; sample < SAMPLES; sample++)
      for (int64_t i = sample * width; i < sample * width + point_count(predicted, sample) * CHANNELS; i++)
        if (!(fabs(field.values[i] - wanted.values[i]) <= 1e-5 * (1 + fabs(wanted.values[i]))))
          fail_msg("value %d at time %d is %.9g, not %.9g", (int)i, number, field.values[i],
                   wanted.values[i]);
    // Going back over the rollout must leave it as it was.
    if (trial->kind->gradients)
      get(trial, NSM_START_GRADIENT);
  }
}

// ---- Gradients

static double dot(const Values *a, const Values *b) {
  double sum = 0;
  for (int i = 0; i < MOST_VALUES; i++)
    sum += a->values[i] * b->values[i];
  return sum;
}

static double weighted_field(const Trial *trial, double delay) {
  const double *times = trial->kind->times;
  assert_done(trial, trial->api.seed(trial->model, SEED));
  begin(trial);
  for (int number = 0; times[number]; number++)
    step_to(trial, number, times[number] + (times[number + 1] ? 0 : delay));
  Values field = get(trial, NSM_FIELD);
  return dot(&field, &trial->inputs[NSM_WEIGHTS]);
}

static const double NUDGE = 4e-3;

static void assert_slope(nsm_array gradient, double slope, double above, double below) {
  double measured = (above - below) / (2 * NUDGE);
  if (!(fabs(measured) > 0.02 && fabs(slope - measured) <= 1e-3 * (1 + fabs(measured))))
    fail_msg("array %d gives a slope of %.6g, and differences %.6g", gradient, slope, measured);
}

static void check_gradient(const Trial *trial, nsm_array input, nsm_array gradient) {
  Values direction = {0};
  Trial above = *trial, below = *trial;
  for (int i = 0; i < size_of(trial, input); i++) {
    direction.values[i] = sin(1 + 3 * i * i);
    above.inputs[input].values[i] += NUDGE * direction.values[i];
    below.inputs[input].values[i] -= NUDGE * direction.values[i];
  }
  weighted_field(trial, 0);
  Values slopes = get(trial, gradient);
  assert_slope(gradient, dot(&slopes, &direction), weighted_field(&above, 0), weighted_field(&below, 0));
}

static void check_gradients(const Trial *trial) {
  int count = 0;
  for (nsm_array gradient = NSM_START_GRADIENT; gradient < NSM_TIME_GRADIENT; gradient++)
    if (size_of(trial, gradient)) {
      check_gradient(trial, gradient - NSM_START_GRADIENT, gradient);
      count++;
    }
  if (size_of(trial, NSM_TIME_GRADIENT)) {
    weighted_field(trial, 0);
    Values slopes = get(trial, NSM_TIME_GRADIENT);
    assert_slope(NSM_TIME_GRADIENT, slopes.values[0] + slopes.values[1], weighted_field(trial, NUDGE),
                 weighted_field(trial, -NUDGE));
    count++;
  }
  assert_int_equal(count, trial->kind->gradients);
}

// ---- The three ways

static void load(Trial *trial, const char *path, int device, bool with_gradients) {
  nsm_options options = trial->kind->options;
  options.batch = SAMPLES;
  options.device = device;
  options.gradient_steps = with_gradients ? GRADIENT_STEPS : 0;
  long before = allocations_so_far();
  trial->model = trial->api.load(path, &options);
  assert_done(trial, 0);
  assert_true(allocations_so_far() > before);
  gather_inputs(trial);
}

static void check_on_cpu(Trial trial, const char *path, bool with_gradients) {
  Kind kind = *trial.kind;
  kind.gradients *= with_gradients;
  trial.kind = &kind;
  load(&trial, path, NSM_CPU, kind.gradients);
  long before = allocations_so_far();
  check_rollout(&trial);
  check_gradients(&trial);
  assert_int_equal(allocations_so_far(), before);
  trial.api.free(trial.model);
}

static void check_on_gpu(Trial trial) {
  CudaDriver driver;
  load(&trial, "model", NSM_CUDA, true);
  assert_true(cuda_driver_open(&driver, NULL));
  assert_int_equal(driver.cuMemAlloc_v2(&trial.on_gpu, sizeof(float[MOST_VALUES])), 0);
  assert_int_equal(driver.cuStreamCreate(&trial.stream, CUDA_STREAM_NON_BLOCKING), 0);
  DoubleCounts before = double_counts();
  check_rollout(&trial);
  trial.driver = &driver;
  check_rollout(&trial);
  check_gradients(&trial);
  DoubleCounts after = double_counts();
  assert_true(after.kernels > before.kernels && after.allocations == before.allocations);
  driver.cuStreamDestroy_v2(trial.stream);
  driver.cuMemFree_v2(trial.on_gpu);
  trial.api.free(trial.model);
  assert_true(double_counts().complaints == 0 && double_counts().live_objects == 0);
}

static Dataset *predict_with_command(const Kind *kind) {
  g_autoptr(GString) arguments = g_string_new("predict model --data start.h5 -o out.h5 --device cpu");
  g_string_append_printf(arguments, " --seed %d%s --times ", SEED,
                         kind->options.query_points ? " --query query.h5" : "");
  for (const double *time = kind->times; *time; time++)
    g_string_append_printf(arguments, "%g%s", *time, time[1] ? "," : "");
  g_free(nsmc(arguments->str));
  return read_plain("out.h5");
}

static void check_kind(void **state) {
  const Kind *kind = *state;
  dataset_destroy(write_specimen("data.h5", kind->trained_on));
  train_specimen(kind->protocol, kind->entries, kind->sample);
  g_autoptr(Dataset) data = write_specimen("start.h5", kind->applied_to),
                     query = write_specimen("query.h5", SCATTERED);
  g_autoptr(Dataset) predicted = predict_with_command(kind);
  int times = 0;
  while (kind->times[times])
    times++;
  Trial trial = {kind, data, query, predicted, (int)predicted->frames - times, .api = open_libnsm()};
  check_on_cpu(trial, "model", false);
  check_on_cpu(trial, "model", true);
  if (kind->on_gpu && gpu_is_emulated())
    check_on_gpu(trial);

  g_autofree char *folder = g_strdup_printf("export-%d", (int)(kind - KINDS));
  g_autofree char *options =
      g_strdup_printf("--batch %d --gradient-steps %d %s", SAMPLES, kind->gradients ? GRADIENT_STEPS : 0,
                      kind->export_options ? kind->export_options : "");
  trial.api = open_export(folder, options);
  check_on_cpu(trial, folder, true);
}

int main(void) {
  select_doubles();
  struct CMUnitTest tests[G_N_ELEMENTS(KINDS)];
  for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++)
    tests[i] = (struct CMUnitTest){KINDS[i].name, check_kind, .initial_state = (void *)&KINDS[i]};
  // As the group's set-up, its state would take the place of each test's.
  void *folder = NULL;
  enter_scratch_folder(&folder);
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  return leave_scratch_folder(&folder) || failures;
}
