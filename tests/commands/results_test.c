// The numbers that the commands write, checked against values worked out here.
#include "runtime/data/hdf5_file.h"
#include "runtime/data/writer.h"
#include "runtime/files/json.h"
#include "runtime/files/safetensors.h"
#include "tests/support/test.h"

#include <ftw.h>
#include <glib/gstdio.h>
#include <hdf5_hl.h>
#include <math.h>
#include <string.h>

static int enter_scratch_folder(void **state) {
  *state = g_dir_make_tmp("nsm-XXXXXX", NULL);
  return g_chdir(*state);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int kind,
                        G_GNUC_UNUSED struct FTW *walk) {
  return g_remove(path);
}

static int remove_scratch_folder(void **state) {
  g_autofree char *folder = *state;
  return g_chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

// Gives the standard output of a success, for the caller to free, or NULL and the standard error.
static char *try_nsmc(const char *arguments, GError **error) {
  g_autofree char *self = g_file_read_link("/proc/self/exe", NULL), *folder = g_path_get_dirname(self);
  g_autofree char *command = g_strdup_printf("'%s/../nsmc' %s", folder, arguments);
  g_autofree char *out = NULL, *complaint = NULL;
  int status;
  assert_true(g_spawn_command_line_sync(command, &out, &complaint, &status, NULL));
  return status == 0 || fail_with(error, "%s", complaint) ? g_steal_pointer(&out) : NULL;
}

static char *nsmc(const char *arguments) {
  GError *error = NULL;
  char *out = try_nsmc(arguments, &error);
  assert_no_error(error);
  return out;
}

static void assert_refused(const char *arguments, const char *cause) {
  GError *error = NULL;
  g_free(try_nsmc(arguments, &error));
  assert_error_says(&error, cause);
}

// ---- call

static void write_given(const char *weight, int64_t width, const char *extra) {
  g_autoptr(TensorSet) set = tensors_create();
  memcpy(tensors_add(set, "input.x", SHAPE(1, 2)), (float[]){3, 4}, sizeof(float[2]));
  if (weight)
    tensors_add(set, weight, SHAPE(1, width))[1] = 0.5F;
  if (extra)
    tensors_add(set, extra, SHAPE(1));
  assert_true(safetensors_write(set, "given", NULL));
}

#define CALL "call line.nsm --tensors given -o results"

static void call_takes_exactly_the_parameters_of_the_model(G_GNUC_UNUSED void **state) {
  g_file_set_contents("line.nsm",
                      "import nn\nmodel net = Linear(1, bias = false)\n"
                      "forward(x) { return {loss = sum(square(net(x)))} }\n",
                      -1, NULL);
  write_given("param.weight", 2, NULL);
  g_free(nsmc(CALL " --grad"));
  g_autoptr(TensorSet) results = safetensors_read("results", NULL);
  assert_true(tensors_find(results, "output.loss")->values[0] == 4);
  assert_memory_equal(tensors_find(results, "grad.weight")->values, ((float[]){12, 16}), sizeof(float[2]));
  assert_refused("call line.nsm --tensors given -o ./given", "would overwrite the input");

  write_given("param.weight", 3, NULL);
  assert_refused(CALL, "`param.weight` has the shape [1, 3]; the model needs [1, 2]");
  write_given("param.wieght", 2, NULL);
  assert_refused(CALL " --init", "`param.weight` is missing");
  write_given("param.weight", 2, "param.bias");
  assert_refused(CALL, "no use for `param.bias`");
  write_given(NULL, 0, NULL);
  assert_refused(CALL, "--init");
  g_free(nsmc(CALL " --init"));
  g_autoptr(TensorSet) initialized = safetensors_read("results", NULL);
  assert_true(tensors_find(initialized, "param.weight")->values[0] != 0);
}

// ---- Rollouts and metrics

enum { TRAJECTORIES = 11, FRAMES = 8, POINTS = 5 };
typedef float Trajectories[TRAJECTORIES][FRAMES][POINTS];

static double time_of(int frame) {
  return 100 + frame * frame / 16.0;
}

static void write_truth(Trajectories truth) {
  DataFacts facts = {.grid = SHAPE(POINTS), .channels = 1};
  g_autoptr(Dataset) dataset = dataset_create("truth", TRAJECTORIES, FRAMES, facts, DATA_VALUES, NULL);
  for (int i = 0; i < TRAJECTORIES * FRAMES * POINTS; i++)
    dataset->values[i] = (float)(sin(i) + i / 100.0);
  for (int frame = 0; frame < FRAMES; frame++)
    dataset->times[frame] = time_of(frame);
  memcpy(truth, dataset->values, sizeof(Trajectories));
  assert_true(dataset_write(dataset, NULL, "truth.h5", NULL));
}

// At a rate of zero the prediction stays u / 2 + t, which tells where each window began.
static void write_model(const char *horizon) {
  g_autofree char *source = g_strdup_printf("import nn, losses, optimizers\n"
                                            "data runs = file(\"truth.h5\", split = [0.7, 0.3])\n"
                                            "model net = Linear(1, bias = false, init = zeros)\n"
                                            "predict(u, t) = net(u) + u / 2 + reshape(t, [-1, 1, 1])\n"
                                            "train(batch = 500, epochs = 1) {\n"
                                            "  sample u0, t, u from runs.pairs(horizon = %s)\n"
                                            "  minimize mse(predict(u0, t), u) with sgd(0)\n"
                                            "}\n",
                                            horizon);
  g_file_set_contents("halve.nsm", source, -1, NULL);
}

static void assert_windows(Trajectories truth, Trajectories predicted, int horizon) {
  for (int n = 0; n < TRAJECTORIES; n++) {
    assert_memory_equal(predicted[n][0], truth[n][0], sizeof truth[n][0]);
    for (int frame = 1; frame < FRAMES; frame++) {
      int start = (frame - 1) / horizon * horizon;
      for (int x = 0; x < POINTS; x++)
        assert_float_equal(predicted[n][frame][x],
                           predicted[n][start][x] / 2 + time_of(frame) - time_of(start), 1e-5);
    }
  }
}

static void assert_metrics(const char *text, Trajectories truth, Trajectories predicted, int first) {
  double ratios = 0, all_errors = 0, count = TRAJECTORIES - first;
  for (int n = first; n < TRAJECTORIES; n++) {
    double errors = 0, squares = 0;
    for (int frame = 1; frame < FRAMES; frame++)
      for (int x = 0; x < POINTS; x++) {
        errors += pow((double)predicted[n][frame][x] - truth[n][frame][x], 2);
        squares += pow(truth[n][frame][x], 2);
      }
    ratios += sqrt(errors / squares);
    all_errors += errors;
  }
  g_autoptr(JsonValue) metrics = json_loads(text, 0, NULL);
  assert_float_equal(json_number_value(json_object_get(metrics, "relative_l2")), ratios / count, 1e-6);
  assert_float_equal(json_number_value(json_object_get(metrics, "mse")),
                     all_errors / count / (FRAMES - 1) / POINTS, 1e-6);
}

static void assert_protocol(const char *declared, int horizon) {
  Trajectories truth, predicted;
  write_truth(truth);
  write_model(declared);
  g_autofree char *test_metrics = nsmc("run halve.nsm -o halve --force --json");
  g_autofree char *all_metrics = nsmc("eval halve --data truth.h5 --json");
  g_free(nsmc("predict halve --data truth.h5 -o predicted.h5"));
  g_auto(Hdf5Id) file = hdf5_open("predicted.h5", NULL);
  assert_true(H5LTread_dataset_float(file, "u", (float *)predicted) >= 0);
  assert_windows(truth, predicted, horizon);
  assert_metrics(all_metrics, truth, predicted, 0);
  assert_metrics(test_metrics, truth, predicted, TRAJECTORIES - 3);
}

static void metrics_are_those_of_the_written_predictions(G_GNUC_UNUSED void **state) {
  assert_protocol("none", FRAMES);
  assert_protocol("3", 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(call_takes_exactly_the_parameters_of_the_model),
      cmocka_unit_test(metrics_are_those_of_the_written_predictions),
  };
  return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
