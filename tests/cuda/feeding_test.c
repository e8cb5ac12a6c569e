// Batches on their way to a GPU and results on their way back, while the host runs ahead.
#include "ops/ops.h"
#include "runtime/prediction/mapper.h"
#include "runtime/training/course.h"
#include "runtime/training/order.h"
#include "tests/cuda/doubles/select.h"
#include "tests/support/test.h"

#include <math.h>

// A batch is 256 KiB, from which size on uploads overlap with steps. The steps go round each ring twice.
enum { TRAJECTORIES = 100, FRAMES = 7, POINTS = 4096, BATCH = 16, STEPS = 11, SEED = 5 };

// The data is 11 MiB. A step and its rings fit in this, but then the data does not.
#define TOO_LITTLE_FOR_THE_DATA "8000000"

static const DataFacts FACTS = {.grid = {1, {POINTS}}, .channels = 1};

// Each frame has a value of its own, so a wrong one changes every sum.
static int make_data(void **state) {
  Dataset *dataset = dataset_create("ramp", TRAJECTORIES, FRAMES, FACTS, DATA_VALUES, NULL);
  for (int64_t frame = 0; frame < TRAJECTORIES * FRAMES; frame++)
    for (int64_t point = 0; point < POINTS; point++)
      dataset->values[frame * POINTS + point] = (float)(frame + point % 2);
  for (int frame = 0; frame < FRAMES; frame++)
    dataset->times[frame] = frame * frame;
  *state = dataset;
  return 0;
}

static int destroy_data(void **state) {
  dataset_destroy(*state);
  return 0;
}

static Engine *open_engine(DeviceKind device) {
  g_autoptr(GError) error = NULL;
  Engine *engine = engine_create(&(EngineOptions){.device = device, .threads = 1}, &error);
  assert_no_error(error);
  return engine;
}

static NodeId frames(Graph *graph, const char *name, int64_t batch) {
  return op_variable(graph, name, ROLE_INPUT, batch_shape(FACTS, batch));
}

static NodeId lead_times(Graph *graph, int64_t batch) {
  return op_reshape(graph, op_variable(graph, INPUT_LEAD_TIME, ROLE_INPUT, SHAPE(batch)), SHAPE(batch, 1, 1));
}

// ---- Training

// The "loss" is a checksum of the batch, exact in float32; at `bad_step` it is infinite.
static Graph *checksum_step(int bad_step) {
  Graph *graph = graph_create();
  NodeId start = frames(graph, INPUT_START, BATCH), target = frames(graph, INPUT_TARGET, BATCH);
  NodeId mixed = op_binary(graph, SCALAR_ADD, op_binary(graph, SCALAR_ADD, start, lead_times(graph, BATCH)),
                           op_binary(graph, SCALAR_MUL, target, op_constant(graph, 3)));
  NodeId slots = op_reshape(graph, op_binary(graph, SCALAR_ADD, op_iota(graph, BATCH), op_constant(graph, 1)),
                            SHAPE(BATCH, 1, 1));
  NodeId checksum = op_sum_to(
      graph, op_binary(graph, SCALAR_MUL, op_slice(graph, mixed, 1, 0, 2, POINTS - 1), slots), SCALAR_SHAPE);
  NodeId step = op_binary(graph, SCALAR_ADD, op_variable(graph, CLOCK_STEP, ROLE_STATE, SCALAR_SHAPE),
                          op_constant(graph, 1));
  graph_variable(graph, CLOCK_STEP)->next = step;
  NodeId bad = op_binary(graph, SCALAR_EQUAL, step, op_constant(graph, bad_step));
  graph_output(graph, OUTPUT_LOSS, op_select(graph, bad, op_constant(graph, INFINITY), checksum));
  return graph;
}

enum { FIRST_TRAJECTORY = 3 };

// On any pair of frames of all trajectories but the first few.
static PlannedStage plan_stage(Graph *step) {
  Sampler sampler = {SAMPLER_PAIRS,    .anywhere = true,    .runs = TRAJECTORIES - FIRST_TRAJECTORY,
                     .frames = FRAMES, .length = 1,         .spacing = 1,
                     .stride = 1,      .reach = FRAMES - 1, .every = 1};
  sampler.count = sampler.epoch = sampler_count(&sampler);
  return (PlannedStage){.name = "stage", step, sampler, BATCH, STEPS};
}

static TrainingPlan plan_of(const Dataset *dataset, PlannedStage *stage) {
  DataPart part = {FIRST_TRAJECTORY, stage->sampler.runs, .frames = FRAMES, .windows = 1};
  return (TrainingPlan){.dataset = dataset, .split.training = part, .stages = stage, .stage_count = 1};
}

static double checksum(const Dataset *dataset, const Sampler *sampler, int64_t step) {
  double sum = 0;
  for (int64_t slot = 0; slot < BATCH; slot++) {
    Sample pair = sampler_sample(sampler, draw_number(sampler, SEED, step * BATCH + slot));
    const float *start = dataset_frame(dataset, FIRST_TRAJECTORY + pair.run, pair.first);
    const float *target = dataset_frame(dataset, FIRST_TRAJECTORY + pair.run, pair.target);
    for (int point = 0; point < POINTS; point += POINTS - 1)
      sum += (double)(slot + 1) *
             (start[point] + 3 * target[point] + dataset->times[pair.target] - dataset->times[pair.first]);
  }
  return sum;
}

typedef struct {
  const Dataset *dataset;
  int told;
} Listener;

static void check_loss(void *context, TrainingNews news) {
  Listener *listener = context;
  if (news.event != TRAINING_STEPPED)
    return;
  assert_int_equal(news.step, ++listener->told);
  assert_int_equal(news.value, checksum(listener->dataset, &news.stage->sampler, news.step - 1));
}

typedef enum { GATHERED_ON_HOST, GATHERED_ON_DEVICE } Gathering;

// Gives what the GPU was asked to do from the first step's start to the last loss.
static DoubleCounts assert_trains(const Dataset *dataset, DeviceKind device, Gathering gathering) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Engine) engine = open_engine(device);
  g_autoptr(Graph) graph = checksum_step(0);
  PlannedStage stage = plan_stage(graph);
  TrainingPlan plan = plan_of(dataset, &stage);
  Listener listener = {.dataset = dataset};
  g_autoptr(Trainer) trainer = trainer_create(engine, &plan, (Snapshot){0}, SEED, NULL,
                                              (TrainingWatch){.observer = check_loss, &listener}, &error);
  assert_no_error(error);
  assert_int_equal(trainer_gathers_on_device(trainer), gathering == GATHERED_ON_DEVICE);
  assert_true(engine_wait(engine, NULL));
  DoubleCounts before = double_counts();
  for (int step = 1; step <= STEPS; step++) {
    trainer_step(trainer, &error);
    assert_no_error(error);
    assert_int_equal(listener.told < step, device == DEVICE_CUDA);
  }
  assert_true(trainer_wait(trainer, NULL));
  assert_int_equal(listener.told, STEPS);
  DoubleCounts counts = double_counts();
#define SUBTRACT(name) counts.name -= before.name;
  DOUBLE_COUNTS(SUBTRACT)
#undef SUBTRACT
  assert_int_equal(counts.synchronizations + counts.pageable_copies + counts.allocations, 0);
  return counts;
}

static void the_cpu_gets_the_drawn_batches(void **state) {
  assert_trains(*state, DEVICE_CPU, GATHERED_ON_HOST);
}

static void a_gpu_gathers_them_from_data_that_fits(void **state) {
  DoubleCounts counts = assert_trains(*state, DEVICE_CUDA, GATHERED_ON_DEVICE);
  if (gpu_is_emulated())
    assert_true(counts.uploads == STEPS && counts.downloads == STEPS && counts.graph_launches == 2 * STEPS);
}

static void or_else_has_them_prefetched(void **state) {
  if (!gpu_is_emulated())
    skip();
  pretend("MEMORY_BYTES", TOO_LITTLE_FOR_THE_DATA);
  const char *orders[] = {"forward", "reversed", "3"};
  for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
    pretend("ORDER", orders[i]);
    DoubleCounts counts = assert_trains(*state, DEVICE_CUDA, GATHERED_ON_HOST);
    assert_true(counts.device_copies == 2 * STEPS && counts.graph_launches == STEPS);
  }
  pretend("ORDER", NULL);
  pretend("MEMORY_BYTES", NULL);
}

// The last step's loss comes back only when the stage is waited for.
static void a_loss_that_is_not_finite_names_its_step(void **state) {
  const int bad_steps[] = {2, STEPS};
  for (size_t i = 0; i < G_N_ELEMENTS(bad_steps); i++) {
    g_autoptr(Engine) engine = open_engine(DEVICE_CUDA);
    g_autoptr(Graph) graph = checksum_step(bad_steps[i]);
    PlannedStage stage = plan_stage(graph);
    TrainingPlan plan = plan_of(*state, &stage);
    GError *error = NULL;
    assert_false(train(engine, &plan, (Course){.seed = SEED}, &error));
    g_autofree char *message = g_strdup_printf("infinite at step %d of", bad_steps[i]);
    assert_error_says(&error, message);
  }
}

// ---- Prediction

enum { REPEATS = 3 };

static Draw draw_run(G_GNUC_UNUSED void *context, int64_t sample) {
  return (Draw){.sample.run = sample, .lead_time = (double)sample + 1};
}

static bool check_state(void *kept, int64_t sample, int64_t repeat, const float *values,
                        G_GNUC_UNUSED GError **error) {
  assert_int_equal(((int *)kept)[sample]++, repeat);
  assert_int_equal(values[POINTS - 1], sample * FRAMES + 1 + (repeat + 1) * (sample + 1));
  return true;
}

// More runs than a ring holds, with a short batch last. Each run starts where the one before has ended.
static void a_rollout_keeps_each_prediction_in_its_place(void **state) {
  enum { SAMPLES = 2 * BATCH + 3 };
  g_autoptr(GError) error = NULL;
  g_autoptr(Engine) engine = open_engine(DEVICE_CUDA);
  g_autoptr(Graph) graph = graph_create();
  NodeId next = op_binary(graph, SCALAR_ADD, frames(graph, INPUT_START, BATCH), lead_times(graph, BATCH));
  graph_output(graph, OUTPUT_PREDICTION, next);
  graph_variable(graph, INPUT_START)->next = next;
  Tally tally = {0};
  g_autoptr(Mapper) mapper =
      mapper_create(engine, graph, source_of(*state, dataset_whole(*state)), &tally, &error);
  assert_no_error(error);
  int kept[SAMPLES] = {0};
  mapper_run(mapper, &(Job){SAMPLES, REPEATS, draw_run, check_state, kept}, &error);
  assert_no_error(error);
  assert_int_equal(tally.done, SAMPLES * REPEATS);
}

static int leave_nothing_behind(G_GNUC_UNUSED void **state) {
  return double_counts().complaints || double_counts().live_objects ? -1 : 0;
}

#define TEST(name) cmocka_unit_test_teardown(name, leave_nothing_behind)

int main(void) {
  if (!select_gpu())
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      TEST(the_cpu_gets_the_drawn_batches),
      TEST(a_gpu_gathers_them_from_data_that_fits),
      TEST(or_else_has_them_prefetched),
      TEST(a_loss_that_is_not_finite_names_its_step),
      TEST(a_rollout_keeps_each_prediction_in_its_place),
  };
  return cmocka_run_group_tests(tests, make_data, destroy_data);
}
