// Splits, statistics, pairs and metrics.
#include "runtime/data/pairs.h"
#include "runtime/data/protocol.h"
#include "runtime/data/statistics.h"
#include "runtime/files/json.h"
#include "runtime/training/metrics.h"
#include "tests/support/test.h"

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

static bool make_pairs(const Dataset *dataset, const char *named, Pairs *pairs, GError **error) {
  g_autoptr(JsonValue) arguments = json_loads(named, 0, NULL);
  Request request = {.function = "pairs", .named = arguments, .place = "test.nsm:1:2"};
  return pairs_from_request(&request, dataset, (DataPart){0, 3, 0, 8, 1, 0}, pairs, error);
}

// `starts[d]` is how many starts each trajectory has at distance d.
static void assert_epochs(const char *arguments, const int starts[8]) {
  g_autoptr(Dataset) dataset = make_zeros(4, 8, 1);
  Pairs pairs;
  assert_true(make_pairs(dataset, arguments, &pairs, NULL));
  int seen[3][8][8] = {0};
  for (int epoch = 1; epoch <= 3; epoch++) {
    for (int64_t i = 0; i < pairs.count; i++) {
      Pair pair = pairs_draw(&pairs, 5, (epoch - 1) * pairs.count + i);
      assert_true(pair.trajectory < 3 && pair.start < pair.target && pair.target < 8);
      seen[pair.trajectory][pair.target - pair.start][pair.start]++;
    }
    for (int i = 0; i < 3 * 8 * 8; i++)
      assert_int_equal(seen[i / 64][i / 8 % 8][i % 8], i % 8 < starts[i / 8 % 8] ? epoch : 0);
  }
}

static void each_epoch_draws_each_pair_once(G_GNUC_UNUSED void **state) {
  assert_epochs("{}", (int[8]){0, 1, 1, 1, 1, 1, 1, 1});
  assert_epochs("{\"every\": 3}", (int[8]){[1] = 1, [4] = 1, [7] = 1});
  assert_epochs("{\"horizon\": 2}", (int[8]){[1] = 7, [2] = 6});
  assert_epochs("{\"horizon\": 4, \"every\": 2}", (int[8]){[2] = 6, [4] = 4});
}

static int count_agreements(const Pairs *pairs, uint64_t seed, int64_t epoch) {
  int count = 0;
  for (int64_t i = 0; i < pairs->count; i++) {
    Pair first = pairs_draw(pairs, 0, i), other = pairs_draw(pairs, seed, epoch * pairs->count + i);
    count += memcmp(&first, &other, sizeof first) == 0;
  }
  return count;
}

static void the_order_depends_on_seed_and_epoch_alone(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = make_zeros(4, 8, 1);
  Pairs pairs;
  assert_true(make_pairs(dataset, "{\"horizon\": 7}", &pairs, NULL));
  assert_int_equal(count_agreements(&pairs, 0, 0), pairs.count);
  assert_in_range(count_agreements(&pairs, 1, 0), 0, 6);
  assert_in_range(count_agreements(&pairs, 0, 1), 0, 6);
}

static void wrong_arguments_are_refused_at_their_place(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = make_zeros(4, 8, 1);
  const char *cases[][2] = {{"{\"horizon\": 8}", "too long for the 8 training frames"},
                            {"{\"every\": 1.5}", "test.nsm:1:2: error: `every` must be a whole number"},
                            {"{\"every\": null}", "not none"},
                            {"{\"evry\": 1}", "no argument `evry`; it takes every, horizon"}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    GError *error = NULL;
    assert_false(make_pairs(dataset, cases[i][0], &(Pairs){0}, &error));
    assert_error_says(&error, cases[i][1]);
  }
}

static void lead_times_are_physical(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = make_zeros(1, 5, 1);
  memcpy(dataset->times, (double[]){10, 11, 15, 17, 99}, sizeof(double[5]));
  assert_true(longest_lead_time(dataset, (DataPart){0, 1, 0, 4, 1, 0}, 0) == 7);
  assert_true(longest_lead_time(dataset, (DataPart){0, 1, 0, 4, 1, 0}, 2) == 6);
}

static void metrics_follow_their_definition(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) truth = make_zeros(3, 3, 1), guess = make_zeros(3, 3, 1);
  memcpy(truth->values, (float[]){1, 1, 3, 0, 0, 4, /**/ 0, 0, 6, 0, 0, 8}, sizeof(float[12]));
  memcpy(guess->values, (float[]){1, 1, 3, 1, 0, 4, /**/ 0, 0, 6, 3, 4, 8, /**/ 0, 0, 2}, sizeof(float[15]));
  Metrics metrics = measure_errors(truth, dataset_whole(truth), guess);
  assert_float_equal(metrics.model.relative_l2, (0.2 + 0.5) / 2, 1e-6);
  assert_float_equal(metrics.model.mse, (1 + 25 + 4) / 12.0, 1e-6);
  assert_float_equal(metrics.persistence.relative_l2, (sqrt(15) / 5 + 1) / 2, 1e-6);
  assert_float_equal(metrics.persistence.mse, (15 + 100) / 12.0, 1e-6);

  int64_t first;
  assert_int_equal(count_zero_trajectories(truth, &first), 1);
  assert_int_equal(first, 2);
  g_autoptr(Dataset) zeros = make_zeros(3, 3, 1);
  assert_true(isfinite(measure_errors(zeros, dataset_whole(zeros), guess).model.relative_l2));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(splits_keep_a_test_part),
      cmocka_unit_test(statistics_hold_at_any_scale),
      cmocka_unit_test(each_epoch_draws_each_pair_once),
      cmocka_unit_test(the_order_depends_on_seed_and_epoch_alone),
      cmocka_unit_test(wrong_arguments_are_refused_at_their_place),
      cmocka_unit_test(lead_times_are_physical),
      cmocka_unit_test(metrics_follow_their_definition),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
