// Rollouts of models that are formulas, so that every frame and every figure can be worked out here.
#include "runtime/data/hdf5_file.h"
#include "runtime/data/reader.h"
#include "runtime/data/writer.h"
#include "runtime/files/safetensors.h"
#include "tests/support/command.h"
#include "tests/support/modules.h"

#include <hdf5_hl.h>
#include <math.h>

enum { TRAJECTORIES = 11, FRAMES = 13, POINTS = 5 };

static double even_time(int frame) {
  return 100 + frame / 4.0;
}

static double uneven_time(int frame) {
  return 100 + frame * frame / 16.0;
}

static Dataset *write_truth(double (*time_of)(int frame)) {
  DataFacts facts = {.grid = SHAPE(POINTS), .channels = 1};
  Dataset *truth = dataset_create("truth", TRAJECTORIES, FRAMES, facts, DATA_VALUES, NULL);
  for (int i = 0; i < TRAJECTORIES * FRAMES * POINTS; i++)
    truth->values[i] = (float)(sin(i) + i / 100.0);
  for (int frame = 0; frame < FRAMES; frame++)
    truth->times[frame] = time_of(frame);
  assert_true(dataset_write(truth, NULL, "truth.h5", NULL));
  return truth;
}

// Its one parameter stays as it is. Gives the figures of the test split.
static json_t *train_formula(const char *data, const char *entries, const char *sample, const char *loss) {
  g_autofree char *source = g_strdup_printf("import optimizers\n"
                                            "data runs = %s\n"
                                            "block Idle() { param weight: [1] = 0 }\n"
                                            "model idle = Idle()\n"
                                            "%s\n"
                                            "train(batch = 3, steps = 1) {\n"
                                            "  sample %s\n"
                                            "  minimize sum(idle.weight) + %s with sgd(0)\n"
                                            "}\n",
                                            data, entries, sample, loss);
  write_source("formula.nsm", source, -1);
  return nsmc_json("run formula.nsm -o formula --force");
}

static Dataset *read_file(const char *path, const char *field) {
  g_auto(Layout) layout = layout_plain();
  g_free(layout.fields[0]);
  layout.fields[0] = g_strdup(field);
  GError *error = NULL;
  Dataset *dataset = dataset_read(path, &layout, DATA_VALUES, &error);
  assert_no_error(error);
  return dataset;
}

static Dataset *predict_from(const char *data, const char *options) {
  g_autofree char *arguments = g_strdup_printf("predict formula --data %s -o out.h5 %s", data, options);
  g_free(nsmc(arguments));
  return read_file("out.h5", "u");
}

static Dataset *predict(const char *options) {
  return predict_from("truth.h5", options);
}

static void assert_near(double actual, double expected) {
  if (!(fabs(actual - expected) <= 1e-5 * (1 + fabs(expected))))
    fail_msg("%.9g is not %.9g", actual, expected);
}

// Point x of trajectory n.
#define EACH_POINT(dataset)                                                                                  \
  for (int n = 0; n < (dataset)->trajectories; n++)                                                          \
    for (int x = 0; x < POINTS; x++)
#define AT(dataset, n, frame, x) (double)dataset_frame(dataset, n, frame)[x]

#define TRUTH "file(\"truth.h5\", split = [0.7, 0.3]"

// ---- Any time

// u / 2 + t tells where each leap began.
#define HALVING "predict(u, t) = u / 2 + t[:, none, none]"

static double halving(double start, double lead_time, double reach) {
  while (lead_time > reach * (1 + 1e-9)) {
    start = start / 2 + reach;
    lead_time -= reach;
  }
  return start / 2 + lead_time;
}

static void assert_halving(const Dataset *truth, const Dataset *predicted, double reach) {
  EACH_POINT(truth) {
    assert_true(AT(predicted, n, 0, x) == AT(truth, n, 0, x));
    for (int frame = 1; frame < predicted->frames; frame++)
      assert_near(AT(predicted, n, frame, x),
                  halving(AT(truth, n, 0, x), predicted->times[frame] - 100, reach));
  }
}

static void assert_errors(const json_t *figures, const Dataset *truth, const Dataset *predicted, int first) {
  double ratios = 0, all_errors = 0, count = TRAJECTORIES - first;
  for (int n = first; n < TRAJECTORIES; n++) {
    double errors = 0, squares = 0;
    for (int i = POINTS; i < FRAMES * POINTS; i++) {
      errors += pow(AT(predicted, n, 0, i) - AT(truth, n, 0, i), 2);
      squares += pow(AT(truth, n, 0, i), 2);
    }
    ratios += sqrt(errors / squares);
    all_errors += errors;
  }
  assert_near(figure(figures, "relative_l2"), ratios / count);
  assert_near(figure(figures, "mse"), all_errors / count / (FRAMES - 1) / POINTS);
}

static void assert_leaps(double (*time_of)(int frame), const char *sample, double reach) {
  g_autoptr(Dataset) truth = write_truth(time_of);
  g_autoptr(JsonValue) tested = train_formula(TRUTH ")", HALVING, sample, "0");
  g_autoptr(JsonValue) scored = nsmc_json("eval formula --data truth.h5");
  g_autoptr(Dataset) predicted = predict("");
  assert_halving(truth, predicted, reach);
  assert_errors(scored, truth, predicted, 0);
  assert_errors(tested, truth, predicted, TRAJECTORIES - 3);

  g_autoptr(Dataset) thinned = predict("--every 5"), between = predict("--times 0.01,0.3:9.3:4.5");
  assert_true(thinned->frames == 4 && thinned->times[1] == time_of(2) && thinned->times[3] == time_of(12));
  assert_true(between->frames == 5 && fabs(between->times[4] - 109.3) < 1e-9);
  assert_halving(truth, thinned, reach);
  assert_halving(truth, between, reach);
}

static void a_model_of_any_time_leaps_as_far_as_it_has_learnt(G_GNUC_UNUSED void **state) {
  assert_leaps(uneven_time, "u0, t, u from runs.pairs()", INFINITY);
  assert_leaps(even_time, "u0, t, u from runs.pairs(horizon = 5)", 1.25);
  assert_leaps(uneven_time, "u0, t, u from runs.pairs(horizon = 2)", uneven_time(12) - uneven_time(10));
  assert_refused("predict formula --data truth.h5 -o out.h5 --times 2,1", "increase");
  assert_refused("predict formula --data truth.h5 -o out.h5 --times 1e30", "more than 16777216");
  assert_refused("predict formula --data truth.h5 -o out.h5 --latent", "has no latent");
  assert_refused("eval formula --data truth.h5 --query truth.h5", "other points");
}

static void a_model_with_time_as_an_axis_sees_whole_windows(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) truth = write_truth(even_time);
  const char *entry = "predict_frames(u, t: [frames]) = u[:, none] / 2 + t[:, none, none] + frames";
  json_decref(train_formula(TRUTH ")", entry, "u from runs.windows(every = 2)", "0"));
  g_autoptr(Dataset) thinned = predict("--every 4");
  EACH_POINT(truth) {
    assert_near(AT(thinned, n, 2, x), AT(truth, n, 0, x) / 2 + 2 + 3);
  }
  json_decref(train_formula(TRUTH ")", entry, "u from runs.windows(6)", "0"));
  g_autoptr(Dataset) restarted = predict("");
  EACH_POINT(truth) {
    assert_near(AT(restarted, n, 11, x), AT(restarted, n, 10, x) / 2 + 0.25 + 5);
    assert_near(AT(restarted, n, 10, x), AT(restarted, n, 5, x) / 2 + 1.25 + 5);
  }
}

// ---- Steps

static void a_stepper_moves_its_history_on(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) truth = write_truth(even_time);
  json_decref(train_formula(TRUTH ", history = 2)", "advance(u) = u[:, 1] - u[:, 0] / 2 + runs.step",
                            "u from runs.windows(3, every = 2)", "0"));
  g_autoptr(Dataset) predicted = predict("--start 1");
  assert_int_equal(predicted->frames, 6);
  assert_true(predicted->times[1] == even_time(3) && predicted->times[5] == even_time(11));
  EACH_POINT(truth) {
    assert_true(AT(predicted, n, 0, x) == AT(truth, n, 1, x) && AT(predicted, n, 1, x) == AT(truth, n, 3, x));
    for (int frame = 2; frame < predicted->frames; frame++)
      assert_near(AT(predicted, n, frame, x),
                  AT(predicted, n, frame - 1, x) - AT(predicted, n, frame - 2, x) / 2 + 0.5);
  }
  assert_refused("predict formula --data truth.h5 -o out.h5 --times 0.5,0.7", "cannot stop at 0.7");
  assert_refused("eval formula --data truth.h5 --start 10", "too few frames");
}

static void a_rollout_that_blows_up_names_the_step(G_GNUC_UNUSED void **state) {
  dataset_destroy(write_truth(even_time));
  // The size squares in each step, from 1e6: it is 1e24 after the third. `run` tests three frames only.
  const char *data = TRUTH ", window = 3)", *growing = "square(u) + 1e6";
  g_autofree char *plain = g_strdup_printf("advance(u) = %s", growing);
  json_decref(train_formula(data, plain, "u from runs.windows(2)", "0"));
  assert_refused("eval formula --data truth.h5 --start 1 --window none",
                 "trajectory 0 is not finite at step 4, a lead time of 1");
  g_autofree char *decoded = g_strdup_printf("encode(u) = u\ndecode(z) = z * z\nadvance(u) = %s", growing);
  json_decref(train_formula(data, decoded, "z from runs.encoded.windows(2)", "0"));
  assert_refused("predict formula --data truth.h5 -o out.h5 --times 0.5,0.75",
                 "not finite at step 3, a lead time of 0.75");
}

static double json_item(const json_t *figures, const char *key, int index) {
  return json_number_value(json_array_get(json_object_get(figures, key), index));
}

#define LATENT "encode(u) = 2 * u\ndecode(z) = z / 2 + 1\nadvance(z) = -z"

static void scores_follow_the_windows(G_GNUC_UNUSED void **state) {
  enum { WINDOW = 4, WINDOWS = FRAMES / WINDOW, SEEN = 3 };
  g_autoptr(Dataset) truth = write_truth(even_time);
  json_decref(train_formula(TRUTH ", window = 4, seen = 3)", LATENT, "z from runs.encoded.windows(2)", "0"));
  double errors[WINDOW] = {0}, persistence[WINDOW] = {0};
  EACH_POINT(truth) {
    for (int frame = 0; frame < WINDOWS * WINDOW; frame++) {
      double start = AT(truth, n, frame / WINDOW * WINDOW, x), wanted = AT(truth, n, frame, x);
      errors[frame % WINDOW] +=
          pow((frame % 2 ? -start : start) + 1 - wanted, 2) / (TRAJECTORIES * WINDOWS * POINTS);
      persistence[frame % WINDOW] += pow(start - wanted, 2) / (TRAJECTORIES * WINDOWS * POINTS);
    }
  }
  g_autoptr(JsonValue) figures = nsmc_json("eval formula --data truth.h5");
  assert_near(figure(figures, "mse_in_t"), (errors[0] + errors[1] + errors[2]) / SEEN);
  assert_near(figure(figures, "mse_out_t"), errors[3]);
  assert_near(figure(figures, "persistence_mse_in_t"), (persistence[1] + persistence[2]) / SEEN);
  assert_near(figure(figures, "persistence_mse_out_t"), persistence[3]);
  assert_near(json_item(figures, "mse_by_frame", 2), errors[2]);
  assert_near(json_item(figures, "correlation_by_frame", 0), 1);
  assert_true(figure(figures, "windows") == WINDOWS && figure(figures, "frames") == WINDOW - 1);

  g_autoptr(JsonValue) whole = nsmc_json("eval formula --data truth.h5 --start 2 --window none");
  assert_true(figure(whole, "windows") == 1 && figure(whole, "frames") == FRAMES - 3);
  g_autoptr(JsonValue) reconstructed = nsmc_json("eval formula --data truth.h5 --reconstruct");
  assert_near(figure(reconstructed, "mse"), 1);
}

static void correlation_is_pearsons(G_GNUC_UNUSED void **state) {
  DataFacts facts = {.grid = SHAPE(3), .channels = 1};
  g_autoptr(Dataset) truth = dataset_create("truth", 2, 2, facts, DATA_VALUES, NULL);
  memcpy(truth->values, (float[]){1, 2, 3, /**/ 11, 13, 12, /**/ 1, 2, 3, /**/ 6, 4, 2}, sizeof(float[12]));
  assert_true(dataset_write(truth, NULL, "truth.h5", NULL));
  json_decref(train_formula(TRUTH ")", "advance(u) = u", "u from runs.windows(2)", "0"));
  g_autoptr(JsonValue) figures = nsmc_json("eval formula --data truth.h5");
  assert_near(json_item(figures, "correlation_by_frame", 1), (0.5 - 1) / 2);
}

static void latents_can_be_written_and_perturbed(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) truth = write_truth(even_time);
  json_decref(train_formula(TRUTH ")", LATENT, "z from runs.encoded.windows(2)", "0"));
  g_autoptr(Dataset) predicted = predict("--latent");
  float latents[TRAJECTORIES][FRAMES][POINTS];
  {
    g_auto(Hdf5Id) file = hdf5_open("out.h5", NULL);
    assert_true(H5LTread_dataset_float(file, "z", (float *)latents) >= 0);
  }
  g_autoptr(Dataset) perturbed = predict("--perturb 3");
  EACH_POINT(truth) {
    assert_near(latents[n][5][x], -2 * AT(truth, n, 0, x));
    assert_near(AT(predicted, n, 5, x), 1 - AT(truth, n, 0, x));
    assert_near(AT(perturbed, n, 5, x), 1 + AT(truth, n, x == 3 ? 5 : 0, x));
  }
  assert_refused("predict formula --data truth.h5 -o out.h5 --perturb 5", "has 5 tokens");
}

static void a_stage_trains_on_what_the_one_before_has_encoded(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) truth = write_truth(even_time);
  write_source(
      "stages.nsm",
      "import optimizers\ndata runs = " TRUTH ", seen = 2)\n"
      "block Number() { param value: [] = 1 }\nmodel gain = Number()\nmodel middle = Number()\n"
      "encode(u) = gain.value * u\ndecode(z) = z\n"
      "train first(batch = 1, steps = 1) { sample u from runs.frames(); minimize -gain.value with sgd(2) }\n"
      "train second(batch = 16, steps = 1) {\n  sample z from runs.encoded.frames()\n"
      "  minimize square(middle.value - mean(z)) with sgd(0.5)\n}\n",
      -1);
  g_free(nsmc("train stages.nsm -o stages"));
  double mean = 0;
  for (int n = 0; n < 8; n++)
    for (int i = 0; i < 2 * POINTS; i++)
      mean += 3 * AT(truth, n, 0, i) / (8 * 2 * POINTS);
  g_autoptr(TensorSet) model = safetensors_read("stages/model.safetensors", NULL);
  assert_near(*tensors_find(model, "param.middle.value")->values, mean);
  assert_near(*tensors_find(model, DATA_ENCODED_MEAN)->values, mean);
}

// ---- Chance

static void an_ensemble_gives_its_mean_and_spread(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) truth = write_truth(even_time);
  json_decref(
      train_formula(TRUTH ")", "advance(u) = u + random_normal(shape(u))", "u from runs.windows(2)", "0"));
  g_autoptr(Dataset) mean = predict("--members 400"), spread = read_file("out.h5", "spread");
  // Five standard errors, after nine steps of a random walk.
  EACH_POINT(truth) {
    assert_true(fabs(AT(mean, n, 9, x) - AT(truth, n, 0, x)) < 5 * 3 / sqrt(400));
    assert_true(fabs(AT(spread, n, 9, x) - 3) < 5 * 3 / sqrt(800) && AT(spread, n, 0, x) == 0);
  }
  dataset_destroy(predict("--members 400 --noise 0.5"));
  g_autoptr(Dataset) noise = read_file("out.h5", "spread");
  g_autoptr(TensorSet) model = safetensors_read("formula/model.safetensors", NULL);
  EACH_POINT(truth) {
    assert_true(fabs(AT(noise, n, 0, x) / *tensors_find(model, DATA_STD)->values / 0.5 - 1) < 5 / sqrt(800));
  }
}

// ---- Scattered points

static guint count_kernels(void) {
  g_autofree char *path = g_build_filename(g_getenv("NSM_CACHE_DIR"), "kernels", NULL);
  g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
  guint count = 0;
  while (g_dir_read_name(folder))
    count++;
  return count;
}

static double mean_over_points(const Dataset *dataset, int n) {
  double sum = 0;
  for (int point = 0; point < point_count(dataset, n); point++)
    sum += AT(dataset, n, 0, point) + scattered_points(dataset, n)[2 * point];
  return sum / (double)point_count(dataset, n);
}

static void assert_decoded(const char *given_path, const char *options, const char *points_path) {
  g_autoptr(Dataset) given = read_file(given_path, "u"), points = read_file(points_path, "u");
  g_autoptr(Dataset) predicted = predict_from(given_path, options);
  for (int n = 0; n < given->trajectories; n++) {
    assert_int_equal(point_count(predicted, n), point_count(points, n));
    for (int point = 0; point < point_count(points, n); point++)
      assert_near(AT(predicted, n, 2, point), (mean_over_points(given, n) + 2 * given->parameters[n]) *
                                                  scattered_points(points, n)[2 * point + 1]);
  }
}

#define CLOUD "data generate transport -D trajectories=4 -D frames=2 -D vary_speed=true "

static void points_may_differ_in_place_and_number(G_GNUC_UNUSED void **state) {
  g_autofree char *shared_cache = g_strdup(g_getenv("NSM_CACHE_DIR"));
  g_autofree char *cache = g_canonicalize_filename("cache", NULL);
  g_setenv("NSM_CACHE_DIR", cache, TRUE);
  g_free(nsmc(CLOUD "-D points=20,30 -o few.h5"));
  g_free(nsmc(CLOUD "-D points=17,19 -o fewer.h5"));
  g_free(nsmc(CLOUD "-D points=40,70 -o many.h5"));
  json_decref(
      train_formula("file(\"few.h5\")",
                    "encode(u, case) = sum(case.mask * (u + case.x[..., :1]), 1) / sum(case.mask, 1)\n"
                    "advance(z, case) = z + case.parameters\n"
                    "decode(z, case) = z[:, none] * case.x[..., 1:]",
                    "z from runs.encoded.windows(2)", "0"));
  assert_decoded("few.h5", "", "few.h5");
  guint kernels = count_kernels();
  assert_decoded("fewer.h5", "", "fewer.h5");
  assert_int_equal(count_kernels(), kernels);
  assert_decoded("few.h5", "--query many.h5", "many.h5");

  g_autoptr(Dataset) truth = read_file("many.h5", "u"), predicted = read_file("out.h5", "u");
  double mse = 0;
  for (int n = 0; n < 4; n++)
    for (int point = 0; point < point_count(truth, n); point++)
      mse += pow(AT(predicted, n, 2, point) - AT(truth, n, 2, point), 2) / (double)point_count(truth, n) / 4;
  g_autoptr(JsonValue) figures = nsmc_json("eval formula --data few.h5 --query many.h5");
  assert_near(json_item(figures, "mse_by_frame", 2), mse);

  write_source("grid.nsm", "data runs = file(\"few.h5\")\nadvance(u) = u\n", -1);
  assert_refused("check grid.nsm", "must use their coordinates");
  write_source("grid.nsm", "data runs = file(\"few.h5\")\nadvance(u, case) = u + case.x[..., :1]\n", -1);
  assert_refused("check grid.nsm", "must use case.mask");
  if (shared_cache)
    g_setenv("NSM_CACHE_DIR", shared_cache, TRUE);
}

// ---- Loops

static void iterate_runs_its_function_many_times(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) truth = write_truth(even_time);
  // Descent on |z - u|^2 at this rate leaves 0.99 of the distance, and the walk is a sum of 400 normal
  // numbers.
  json_decref(train_formula(
      TRUTH ")",
      "fn descend(u) = fn(s) => {walk = s.walk + random_normal([1000]), z = s.z - 0.005 * grad(square(s.z - "
      "u), s.z)}\n"
      "advance(u) {\n  end = iterate(400, {z = zeros(shape(u)), walk = zeros([1000])}, descend(u))\n"
      "  return iterate(3, end.z, fn(z) => 2 * z) + (abs(mean(square(end.walk)) / 400 - 1) > 0.25)\n}",
      "u from runs.windows(2)", "0"));
  g_autoptr(Dataset) predicted = predict("--times 0.25,0.5");
  EACH_POINT(truth) {
    for (int frame = 1; frame < 3; frame++)
      assert_near(AT(predicted, n, frame, x), 8 * (1 - pow(0.99, 400)) * AT(predicted, n, frame - 1, x));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_model_of_any_time_leaps_as_far_as_it_has_learnt),
      cmocka_unit_test(a_model_with_time_as_an_axis_sees_whole_windows),
      cmocka_unit_test(a_stepper_moves_its_history_on),
      cmocka_unit_test(a_rollout_that_blows_up_names_the_step),
      cmocka_unit_test(scores_follow_the_windows),
      cmocka_unit_test(correlation_is_pearsons),
      cmocka_unit_test(latents_can_be_written_and_perturbed),
      cmocka_unit_test(a_stage_trains_on_what_the_one_before_has_encoded),
      cmocka_unit_test(an_ensemble_gives_its_mean_and_spread),
      cmocka_unit_test(points_may_differ_in_place_and_number),
      cmocka_unit_test(iterate_runs_its_function_many_times),
  };
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
