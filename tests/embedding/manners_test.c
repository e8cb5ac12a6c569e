// How the functions of nsm.h behave as a solver's guests: shapes, mistakes, threads and the floating-point
// mode.
#include "runtime/device/cpu/denormals.h"
#include "tests/embedding/support/allocations.h"
#include "tests/embedding/support/api.h"
#include "tests/embedding/support/specimens.h"
#include "tests/support/command.h"
#include "tests/support/modules.h"

#include <fcntl.h>
#include <fenv.h>
#include <glib/gstdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POINTS = 5 * 3, VALUES = POINTS * CHANNELS };

static Api nsm;

static void fill(float *values, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    values[i] = (float)(i % 17) / 16;
}

static void assert_says(const Api *api, const nsm_model *model, int status, const char *cause) {
  const char *message = api->error(model);
  if (status == 0 || !message || !strstr(message, cause))
    fail_msg("status %d and \"%s\", not a failure with \"%s\"", status, message ? message : "", cause);
}

#define REFUSED(call, cause) assert_says(&nsm, model, call, cause)

static void assert_not_loaded(const Api *api, const char *path, nsm_options options, const char *cause) {
  nsm_model *model = api->load(path, &options);
  float field[VALUES] = {0};
  assert_says(api, model, 1, cause);
  assert_says(api, model, api->predict(model, field, 1, field), cause);
  assert_true(api->size(model, NSM_FIELD) == 0 && api->time_step(model) == 0);
  api->free(model);
}

static bool set_case(const Api *api, nsm_model *model) {
  g_autofree float *values = g_new(float, api->size(model, NSM_STATICS));
  fill(values, api->size(model, NSM_STATICS));
  return api->set(model, NSM_STATICS, values) == 0 && api->set(model, NSM_PARAMETERS, values) == 0;
}

static int train_model(void **state) {
  enter_scratch_folder(state);
  nsm = open_libnsm();
  dataset_destroy(write_specimen("data.h5", ON_GRID));
  train_specimen("", "encode(u) = 2 * u\ndecode(z) = z / 2\nadvance(z) = z + 1 + 0 * net(z)", WINDOWS "(2)");
  assert_int_equal(g_rename("model", "stepper"), 0);
  train_specimen("", ANY_TIME, PAIRS "(horizon = 2)");
  return 0;
}

static void assert_shape(const nsm_model *model, nsm_array array, Shape wanted) {
  Shape shape = {0};
  shape.rank = nsm.shape(model, array, shape.size);
  assert_true(shape_equal(shape, wanted));
  assert_int_equal(nsm.size(model, array), wanted.rank ? shape_count(wanted) : 0);
}

static void a_model_tells_what_it_takes(G_GNUC_UNUSED void **state) {
  nsm_model *model = nsm.load("model/model.safetensors", NULL),
            *stepper = nsm.load("stepper", &(nsm_options){.batch = 4});
  assert_true(!nsm.error(model) && !nsm.error(stepper));
  assert_shape(model, NSM_START, SHAPE(5, 3, CHANNELS));
  assert_shape(model, NSM_PARAMETERS, SHAPE(2));
  assert_shape(model, NSM_POINTS, SHAPE(5, 3, 2));
  assert_shape(model, NSM_LATENT, SCALAR_SHAPE);
  assert_shape(stepper, NSM_LATENT, SHAPE(4, 5, 3, CHANNELS));
  assert_shape(stepper, NSM_STATICS, SCALAR_SHAPE);
  assert_string_equal(nsm.names(model, NSM_FIELD), "u[0], u[1]");
  assert_string_equal(nsm.names(model, NSM_PARAMETERS), "parameters");
  assert_string_equal(nsm.names(model, NSM_STATICS), "statics");
  assert_string_equal(nsm.names(model, NSM_POINTS), "");
  assert_string_equal(nsm.names(stepper, NSM_STATICS), "");
  assert_string_equal(nsm.names(NULL, NSM_START), "");
  assert_true(nsm.time_step(model) == 0 && nsm.duration(model) == 2 * FRAME_TIME &&
              nsm.time_step(stepper) == FRAME_TIME);
  nsm.free(model);
  nsm.free(stepper);
}

static void a_latent_can_be_read_and_set(G_GNUC_UNUSED void **state) {
  nsm_model *model = nsm.load("stepper", NULL);
  float field[VALUES] = {3}, latent[VALUES];
  assert_int_equal(nsm.predict(model, field, 2 * FRAME_TIME, field), 0);
  assert_int_equal(nsm.get(model, NSM_LATENT, latent), 0);
  assert_true(field[0] == 4 && latent[0] == 8);
  latent[0] = 20;
  assert_true(nsm.set(model, NSM_LATENT, latent) == 0 && nsm.get(model, NSM_FIELD, field) == 0 &&
              field[0] == 10);
  REFUSED(nsm.step(model, 1.5 * FRAME_TIME), "steps of 0.25");
  REFUSED(nsm.step(model, 1e-9), "steps of 0.25");
  assert_true(nsm.step(model, FRAME_TIME) == 0 && nsm.get(model, NSM_FIELD, field) == 0 && field[0] == 10.5F);
  nsm.free(model);
}

static void check_wrong_loads(void) {
  assert_not_loaded(&nsm, "absent", (nsm_options){0}, "absent");
  assert_not_loaded(&nsm, NULL, (nsm_options){0}, "NULL");
  assert_not_loaded(&nsm, "data.h5", (nsm_options){0}, "data.h5");
  assert_not_loaded(&nsm, "model", (nsm_options){.threads = -1}, "threads");
  assert_not_loaded(&nsm, "model", (nsm_options){.device = 2}, "NSM_CPU or NSM_CUDA");
  assert_not_loaded(&nsm, "model", (nsm_options){.precision = 3}, "precision");
  assert_not_loaded(&nsm, "model", (nsm_options){.batch = -1}, "batch");
  assert_not_loaded(&nsm, "model", (nsm_options){.grid = {5}}, "trained on a grid of [5, 3]");
  assert_not_loaded(&nsm, "model", (nsm_options){.grid = {0, 3}}, "a size for each axis");
  assert_not_loaded(&nsm, "model", (nsm_options){.grid = {G_MAXINT, G_MAXINT}}, "elements");
  assert_not_loaded(&nsm, "model", (nsm_options){.batch = 1 << 20, .gradient_steps = 1 << 24},
                    "not enough memory");
  assert_not_loaded(&nsm, "model", (nsm_options){.frames = 3}, "predict_frames");
  assert_not_loaded(&nsm, "model", (nsm_options){.query_points = 3}, "other points");
  assert_not_loaded(&nsm, "stepper", (nsm_options){.grid = {3, 5}}, "does not use case.x");
  assert_true(nsm.step(NULL, 1) != 0 && nsm.error(NULL));
  nsm.free(NULL);
}

static void check_wrong_calls(void) {
  nsm_model *model = nsm.load("model", &(nsm_options){.gradient_steps = 2});
  float start[VALUES] = {0}, field[VALUES];
  REFUSED(nsm.step(model, 1), "set NSM_START first");
  REFUSED(nsm.get(model, NSM_FIELD, field), "set NSM_START first");
  REFUSED(nsm.predict(model, start, 1, field), "needs NSM_PARAMETERS");
  assert_true(set_case(&nsm, model) && !nsm.error(model));
  REFUSED(nsm.set(model, NSM_FIELD, field), "is a result");
  REFUSED(nsm.get(model, NSM_START, field), "is an input");
  REFUSED(nsm.set(model, NSM_MASK, field), "the option masked");
  REFUSED(nsm.set(model, NSM_ARRAY_COUNT, field), "no array number");
  REFUSED(nsm.predict(model, NULL, 1, field), "NSM_START are NULL");
  REFUSED(nsm.predict(model, start, -1, field), "only forward");
  REFUSED(nsm.predict(model, start, NAN, field), "finite time");
  REFUSED(nsm.predict(model, start, 1e30, field), "more than 16777216");
  REFUSED(nsm.seed(model, 1 << 24), "from 0 to 16777215");
  REFUSED(nsm.get(model, NSM_START_GRADIENT, field), "needs NSM_WEIGHTS");
  assert_true(nsm.set(model, NSM_WEIGHTS, start) == 0 && nsm.predict(model, start, 1.2, field) == 0);
  REFUSED(nsm.get(model, NSM_START_GRADIENT, field), "taken 3 steps");
  assert_true(nsm.predict(model, start, 0.2, field) == 0 && set_case(&nsm, model));
  REFUSED(nsm.get(model, NSM_START_GRADIENT, field), "have not been set since");
  start[VALUES - 1] = NAN;
  REFUSED(nsm.predict(model, start, 1, field), "NSM_FIELD is not finite: an input has NaN");
  nsm.free(model);
}

static int restore_streams(void **state) {
  const int *saved = *state;
  return dup2(saved[0], STDOUT_FILENO) < 0 || dup2(saved[1], STDERR_FILENO) < 0;
}

static void mistakes_are_returned_and_not_printed(void **state) {
  static int saved[2];
  fflush(NULL);
  saved[0] = dup(STDOUT_FILENO);
  saved[1] = dup(STDERR_FILENO);
  *state = saved;
  int printed = open("printed", O_WRONLY | O_CREAT, 0600);
  assert_true(printed >= 0 && dup2(printed, STDOUT_FILENO) >= 0 && dup2(printed, STDERR_FILENO) >= 0);
  check_wrong_loads();
  check_wrong_calls();
  fflush(NULL);
  assert_int_equal(lseek(printed, 0, SEEK_END), 0);
}

// ---- What libnsm and an export must both do

// Large enough for a handle's threads to share it.
enum { BATCH = 256 };

typedef struct {
  const Api *api;
  const char *path;
  int threads, calls;
  float field[BATCH * VALUES];
  long allocations; // during the calls
  bool succeeded;
} Errand;

static void *run_errand(void *context) {
  Errand *errand = context;
  const Api *api = errand->api;
  nsm_model *model = api->load(errand->path, &(nsm_options){.batch = BATCH, .threads = errand->threads});
  errand->succeeded = !api->error(model) && set_case(api, model);
  fill(errand->field, BATCH * VALUES);
  for (int call = 0; call < errand->calls; call++) {
    if (call == errand->calls / 2) // by when its threads have started
      errand->allocations = allocations_so_far();
    errand->succeeded &= api->predict(model, errand->field, 0.75, errand->field) == 0;
  }
  errand->allocations = allocations_so_far() - errand->allocations;
  api->free(model);
  return NULL;
}

static void check_side_by_side(const Api *api, const char *path, int threads) {
  enum { HANDLES = 3 };
  g_autofree Errand *errands = g_new(Errand, HANDLES + 1);
  for (int i = 0; i <= HANDLES; i++)
    errands[i] = (Errand){api, path, threads, .calls = 200};
  GThread *callers[HANDLES];
  for (int i = 0; i < HANDLES; i++)
    callers[i] = g_thread_new("caller", run_errand, &errands[i]);
  for (int i = 0; i < HANDLES; i++)
    g_thread_join(callers[i]);
  Errand *alone = &errands[HANDLES];
  run_errand(alone);
  assert_true(alone->succeeded && alone->allocations == 0);
  for (int i = 0; i < HANDLES; i++) {
    assert_true(errands[i].succeeded);
    assert_memory_equal(errands[i].field, alone->field, sizeof alone->field);
  }
}

static void check_mode_is_kept(const Api *api, const char *path, int threads) {
  g_autofree Errand *errands = g_new(Errand, 2);
  errands[0] = errands[1] = (Errand){api, path, threads, .calls = 2};
  run_errand(&errands[0]);
  feclearexcept(FE_ALL_EXCEPT);
  fesetround(FE_UPWARD);
  feenableexcept(FE_ALL_EXCEPT);
  FloatMode before = float_mode();
  run_errand(&errands[1]);
  FloatMode after = float_mode();
  int raised = fetestexcept(FE_ALL_EXCEPT), rounding = fegetround();
  fesetenv(FE_DFL_ENV);
  assert_true(errands[1].succeeded && after == before && raised == 0 && rounding == FE_UPWARD);
  assert_memory_equal(errands[0].field, errands[1].field, sizeof errands->field);
}

// Kernels make something of a grid's points once, and not at each call.
static void check_points_can_move(const Api *api, const char *path) {
  enum { COUNT = BATCH * VALUES };
  g_autofree float *start = g_new0(float, COUNT), *before = g_new(float, COUNT), *after = g_new(float, COUNT);
  float points[2 * POINTS];
  fill(points, 2 * POINTS);
  nsm_options options = {.batch = BATCH};
  nsm_model *used = api->load(path, &options), *fresh = api->load(path, &options);
  assert_true(set_case(api, used) && api->predict(used, start, 0.5, before) == 0);
  assert_true(api->set(used, NSM_POINTS, points) == 0 && api->predict(used, start, 0.5, after) == 0);
  assert_memory_not_equal(before, after, COUNT * sizeof(float));
  assert_true(set_case(api, fresh) && api->set(fresh, NSM_POINTS, points) == 0);
  assert_int_equal(api->predict(fresh, start, 0.5, before), 0);
  assert_memory_equal(before, after, COUNT * sizeof(float));
  api->free(used);
  api->free(fresh);
}

static void points_can_move_between_calls(G_GNUC_UNUSED void **state) {
  check_points_can_move(&nsm, "model");
}

static void handles_work_side_by_side(G_GNUC_UNUSED void **state) {
  check_side_by_side(&nsm, "model", 2);
}

static void the_floating_point_mode_is_the_callers(G_GNUC_UNUSED void **state) {
  check_mode_is_kept(&nsm, "model", 2);
}

static bool loads_with_cache(const char *folder) {
  g_autofree char *shared = g_strdup(g_getenv("NSM_CACHE_DIR"));
  g_setenv("NSM_CACHE_DIR", folder, true);
  nsm_model *model = nsm.load("model", NULL);
  bool is_loaded = !nsm.error(model);
  nsm.free(model);
  g_setenv("NSM_CACHE_DIR", shared ? shared : "", true);
  return is_loaded;
}

// As Python's multiprocessing does. Empty caches make both processes compile.
static void a_forked_child_can_load(G_GNUC_UNUSED void **state) {
  enum { SECONDS_TO_HANG = 120 };
  assert_true(loads_with_cache("parent_cache"));
  pid_t child = fork();
  if (child == 0) {
    alarm(SECONDS_TO_HANG);
    _exit(!loads_with_cache("child_cache"));
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

// ---- Exports

static void an_export_has_the_same_manners(G_GNUC_UNUSED void **state) {
  Api exported = open_export("exported", "--batch 256");
  check_points_can_move(&exported, "exported");
  check_side_by_side(&exported, "exported", 1);
  check_mode_is_kept(&exported, "exported/weights.bin", 0);
  assert_not_loaded(&exported, "exported", (nsm_options){.threads = 2}, "one thread");
  assert_not_loaded(&exported, "exported", (nsm_options){.batch = 3}, "options that `nsmc export` was given");
  assert_not_loaded(&exported, "absent", (nsm_options){0}, "cannot open absent");
  assert_not_loaded(&exported, "model", (nsm_options){0}, "does not hold");

  g_autofree char *weights = NULL;
  gsize size = 0;
  assert_true(g_file_get_contents("exported/weights.bin", &weights, &size, NULL));
  write_source("short.bin", weights, (gssize)size - 1);
  weights[size / 2] ^= 1;
  write_source("damaged.bin", weights, (gssize)size);
  assert_not_loaded(&exported, "short.bin", (nsm_options){0}, "exported with this code");
  assert_not_loaded(&exported, "damaged.bin", (nsm_options){0}, "exported with this code");

  assert_refused("export model -o exported", "give --force");
  assert_refused("export model -o new --grid 5,x", "one to three sizes");
  assert_refused("export model -o new --query-points 4", "other points");
  assert_false(g_file_test("new", G_FILE_TEST_EXISTS));
  g_free(nsmc("export stepper -o exported --force"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_model_tells_what_it_takes),
      cmocka_unit_test(a_latent_can_be_read_and_set),
      cmocka_unit_test_teardown(mistakes_are_returned_and_not_printed, restore_streams),
      cmocka_unit_test(points_can_move_between_calls),
      cmocka_unit_test(handles_work_side_by_side),
      cmocka_unit_test(the_floating_point_mode_is_the_callers),
      cmocka_unit_test(a_forked_child_can_load),
      cmocka_unit_test(an_export_has_the_same_manners),
  };
  return cmocka_run_group_tests(tests, train_model, leave_scratch_folder);
}
