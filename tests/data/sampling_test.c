// Splits, statistics and samplers.
#include "runtime/data/protocol.h"
#include "runtime/data/statistics.h"
#include "runtime/training/order.h"
#include "tests/support/modules.h"

#include <math.h>
#include <string.h>

static Dataset *make_zeros(int64_t trajectories, int64_t frames, int64_t channels) {
  DataFacts facts = {.grid = SHAPE(2), .channels = channels};
  Dataset *dataset = dataset_create("test", trajectories, frames, facts, DATA_VALUES, NULL);
  memset(dataset->values, 0, trajectories * frames * frame_size(facts) * sizeof(float));
  return dataset;
}

static void assert_split(int64_t trajectories, int64_t frames, DataPart training, DataPart test) {
  g_autoptr(Dataset) dataset = make_zeros(trajectories, frames, 1);
  Split split;
  assert_true(split_dataset(dataset, &DEFAULT_PROTOCOL, &split, NULL));
  assert_memory_equal(&split.training, &training, sizeof training);
  assert_memory_equal(&split.test, &test, sizeof test);
}

static void splits_keep_a_test_part(G_GNUC_UNUSED void **state) {
  assert_split(1000, 5, (DataPart){0, 800, 0, 5, 1, 0}, (DataPart){900, 100, 0, 5, 1, 0});
  assert_split(3, 5, (DataPart){0, 2, 0, 5, 1, 0}, (DataPart){2, 1, 0, 5, 1, 0});
  assert_split(2, 5, (DataPart){0, 1, 0, 5, 1, 0}, (DataPart){1, 1, 0, 5, 1, 0});
  assert_split(1, 100, (DataPart){0, 1, 0, 80, 1, 0}, (DataPart){0, 1, 89, 11, 1, 0});
  assert_split(1, 3, (DataPart){0, 1, 0, 2, 1, 0}, (DataPart){0, 1, 1, 2, 1, 0});

  g_autoptr(Dataset) short_one = make_zeros(1, 2, 1);
  GError *error = NULL;
  assert_false(split_dataset(short_one, &DEFAULT_PROTOCOL, &(Split){0}, &error));
  assert_error_says(&error, "too few frames");
}

static void statistics_hold_at_any_scale(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = make_zeros(5000, 10, 3);
  for (int point = 0; point < 5000 * 10 * 2; point++) {
    float sign = point % 2 ? 1 : -1, outside = point >= 4000 * 10 * 2 ? 50 : 0;
    memcpy(&dataset->values[3 * point],
           (float[]){1e5F + sign / 128 + outside, 3e-6F + sign * 1e-6F + outside, 0.1F + outside},
           sizeof(float[3]));
  }
  g_autofree ChannelStatistics *found = measure_channels(dataset, (DataPart){0, 4000, 0, 10, 1, 0});
  assert_true(fabs(found[0].mean - 1e5) < 1e-9 && fabs(found[0].deviation * 128 - 1) < 1e-9);
  assert_true(fabs(found[1].mean / 3e-6 - 1) < 1e-6 && fabs(found[1].deviation / 1e-6 - 1) < 1e-6);
  assert_true(!found[1].constant && found[2].constant && found[2].deviation == 1);
}

enum { RUNS = 4, FRAMES = 9 }; // of small_facts

static Sampler sampler_of(const char *sample, int64_t history) {
  g_autofree char *source =
      g_strdup_printf("import nn, optimizers\ndata runs = generate(\"noise\")\nmodel net = Linear(1)\n"
                      "train(batch = 1, steps = 1) { sample %s; minimize sum(net(u)) with sgd(1) }",
                      sample);
  GError *error = NULL;
  g_autoptr(Module) module = open_source(source, NULL, &error);
  assert_no_error(error);
  DataFacts facts = *small_facts(module);
  facts.use.history = history;
  TrainingStage stage;
  g_autoptr(Graph) step = module_training_step(module, &facts, 0, &stage, &error);
  assert_no_error(error);
  return stage.sampler;
}

// Bit f of `firsts[d]` says whether each run has a sample that begins at frame f and ends d frames later.
static void assert_epochs(const char *sample, int64_t history, const int firsts[FRAMES]) {
  Sampler sampler = sampler_of(sample, history);
  int seen[RUNS][FRAMES][FRAMES] = {0};
  for (int epoch = 1; epoch <= 3; epoch++) {
    for (int64_t i = 0; i < sampler.count; i++) {
      Sample drawn = sampler_sample(&sampler, draw_number(&sampler, 5, (epoch - 1) * sampler.count + i));
      assert_true(drawn.run < RUNS && drawn.first <= drawn.target && drawn.target < FRAMES);
      seen[drawn.run][drawn.target - drawn.first][drawn.first]++;
    }
    for (int i = 0; i < RUNS * FRAMES * FRAMES; i++)
      assert_int_equal(((int *)seen)[i], firsts[i / FRAMES % FRAMES] >> i % FRAMES & 1 ? epoch : 0);
  }
}

static void each_epoch_draws_each_sample_once(G_GNUC_UNUSED void **state) {
  assert_epochs("u, t, v from runs.pairs()", 0, (int[FRAMES]){0, 1, 1, 1, 1, 1, 1, 1, 1});
  assert_epochs("u, t, v from runs.pairs(every = 3)", 0, (int[FRAMES]){[2] = 1, [5] = 1, [8] = 1});
  assert_epochs("u, t, v from runs.pairs(horizon = 2)", 0, (int[FRAMES]){[1] = 0xff, [2] = 0x7f});
  assert_epochs("u, t, v from runs.pairs(2, 4)", 0, (int[FRAMES]){[2] = 0x7f, [4] = 0x1f});
  assert_epochs("u, t, v from runs.pairs(horizon = 2)", 3, (int[FRAMES]){[3] = 0x3f, [4] = 0x1f});
  assert_epochs("u from runs.frames(every = 4)", 0, (int[FRAMES]){0x111});
  assert_epochs("u from runs.windows(3, every = 2, stride = 2)", 0, (int[FRAMES]){[4] = 0x15});
  assert_epochs("u from runs.windows(every = 3)", 0, (int[FRAMES]){[6] = 1});
}

static int count_agreements(const Sampler *sampler, uint64_t seed, int64_t epoch) {
  int count = 0;
  for (int64_t i = 0; i < sampler->epoch; i++)
    count += draw_number(sampler, 0, i) == draw_number(sampler, seed, epoch * sampler->epoch + i);
  return count;
}

static void the_order_depends_on_seed_and_epoch_alone(G_GNUC_UNUSED void **state) {
  Sampler sampler = sampler_of("u, t, v from runs.pairs(horizon = 7)", 0);
  assert_int_equal(count_agreements(&sampler, 0, 0), sampler.count);
  assert_in_range(count_agreements(&sampler, 1, 0), 0, 6);
  assert_in_range(count_agreements(&sampler, 0, 1), 0, 6);
}

static void a_fraction_is_fresh_in_each_epoch(G_GNUC_UNUSED void **state) {
  Sampler sampler = sampler_of("u, t, v from runs.pairs(fraction = 0.25)", 0);
  assert_true(sampler.count == 32 && sampler.epoch == 8);
  uint32_t drawn = 0;
  for (int position = 0; position < 50 * 8; position++)
    drawn |= 1U << draw_number(&sampler, 0, position);
  assert_int_equal(drawn, UINT32_MAX);
}

static void windows_cut_both_splits(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = make_zeros(10, 23, 1);
  Protocol protocol = {{0.8, 0.1, 0.1}, .window = 5, .seen = 3};
  Split split;
  assert_true(split_dataset(dataset, &protocol, &split, NULL));
  assert_memory_equal(&split.training, (&(DataPart){0, 8, 0, 3, 4, 5}), sizeof(DataPart));
  assert_memory_equal(&split.test, (&(DataPart){9, 1, 0, 5, 4, 5}), sizeof(DataPart));
  GError *error = NULL;
  dataset->times[22] = 30;
  assert_false(split_dataset(dataset, &protocol, &split, &error));
  assert_error_says(&error, "not evenly spaced");
}

static void trajectories_of_zeros_are_counted(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = make_zeros(3, 3, 1);
  *dataset_frame(dataset, 0, 2) = 1;
  int64_t first;
  assert_int_equal(count_zero_trajectories(dataset, &first), 2);
  assert_int_equal(first, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(splits_keep_a_test_part),
      cmocka_unit_test(windows_cut_both_splits),
      cmocka_unit_test(statistics_hold_at_any_scale),
      cmocka_unit_test(trajectories_of_zeros_are_counted),
      cmocka_unit_test(each_epoch_draws_each_sample_once),
      cmocka_unit_test(the_order_depends_on_seed_and_epoch_alone),
      cmocka_unit_test(a_fraction_is_fresh_in_each_epoch),
  };
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
