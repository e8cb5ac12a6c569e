// Lets each worker carry a few samples through every stage that treats samples apart, forward and backward,
// before it starts on the next few. Activations then stay in its caches, need memory for those samples
// alone, and workers meet only where samples do. A sum over the batch, such as a weight's gradient, is kept
// for each worker and combined afterwards.
//
// Phase 0 is the setup, odd phases are global, and the even ones between them are partitioned.
#include "compiler/schedule/cost.h"
#include "compiler/schedule/partials.h"
#include "compiler/schedule/passes.h"
#include "compiler/schedule/samples.h"

// Each part reads all the weights, and adds to all their gradients, from the shared cache.
static const double SHARED_FLOATS_PER_CYCLE = 4;
// Most of that traffic hides behind arithmetic, and smaller parts win the rest back in cache hits.
static const double TOLERATED_OVERHEAD = 0.08;
// Where the only other choice, as for a prime batch, is to hold the activations of all of it.
static const double OVERHEAD_OF_LAST_RESORT = 0.3;
// Of a float that waits in memory for the whole batch, beside one that a part adds to in the shared cache.
static const double COST_OF_KEEPING = 3;
static const double CYCLES_TO_START_A_STAGE = 200;
// Below this share of busy workers, cutting each kernel into tasks does better.
static const double LEAST_BALANCE = 0.85;

enum { SETUP_PHASE, FIRST_GLOBAL_PHASE };

static bool is_partitioned(int phase) {
  return phase != SETUP_PHASE && phase % 2 == 0;
}

typedef struct {
  int loop; // over the samples, or NO_LOOP
  double cycles;
  double shared_floats; // that every sample reaches
  double own_floats;    // that only one does, for the whole batch
  bool sums_batch;
} Survey;

static Survey survey_stage(const Schedule *schedule, const Stage *stage) {
  Survey survey = {.loop = sample_loop_of_stage(schedule, stage)};
  if (survey.loop == NO_LOOP)
    return survey;
  survey.cycles = choose_mapping(stage, &schedule->target).cycles;
  survey.sums_batch = mask_has(stage->loops.reduced, survey.loop);
  for (int i = 0; i < stage_access_count(stage); i++) {
    const Access *access = stage_access(stage, i);
    *(access->address.step[survey.loop] ? &survey.own_floats : &survey.shared_floats) +=
        (double)access_floats(stage, access);
  }
  return survey;
}

// The gradient of a weight that outweighs its activations is better left until all of those are there.
static bool is_cut(Survey survey, int64_t parts) {
  return survey.loop != NO_LOOP && parts > 1 &&
         !(survey.sums_batch && COST_OF_KEEPING * survey.own_floats <= (double)parts * survey.shared_floats);
}

static bool is_cheap(const Schedule *schedule, const Survey *surveys, int64_t parts, double tolerated) {
  double work = 0, overhead = 0;
  for (int i = 0; i < schedule->stages.count; i++) {
    work += surveys[i].cycles;
    if (is_cut(surveys[i], parts))
      overhead +=
          (double)parts * (surveys[i].shared_floats / SHARED_FLOATS_PER_CYCLE + CYCLES_TO_START_A_STAGE);
    else
      overhead += COST_OF_KEEPING * surveys[i].own_floats / SHARED_FLOATS_PER_CYCLE;
  }
  return overhead <= tolerated * work;
}

// The most parts that keep the workers evenly busy and their overhead small; 1 if there is no such number.
static int64_t choose_parts(const Schedule *schedule, const Survey *surveys) {
  int64_t workers = schedule->target.workers, best = 1;
  for (int64_t parts = 2; parts <= schedule->batch; parts++) {
    parts = divisor_from(schedule->batch, parts);
    double balance = (double)parts / (double)(divide_up(parts, workers) * workers);
    double tolerated = best == 1 ? OVERHEAD_OF_LAST_RESORT : TOLERATED_OVERHEAD;
    if (balance >= LEAST_BALANCE && (parts <= workers || is_cheap(schedule, surveys, parts, tolerated)))
      best = parts;
  }
  return best;
}

// ready[region] is the first phase that may read it.
static int earliest_phase(const Schedule *schedule, const Stage *stage, const int *ready, bool partitioned) {
  RegionId written = stage->stores.items[0].access.region;
  if (!region_buffer(schedule, written)->varying)
    return SETUP_PHASE;
  // The margins of a join go with its pieces, so that one worker can own the whole buffer.
  int phase = MAX(FIRST_GLOBAL_PHASE, ready[written]);
  for (int i = 0; i < stage->exprs.count; i++)
    if (stage_reads(stage, i) != NO_REGION)
      phase = MAX(phase, ready[stage_reads(stage, i)]);
  return phase + (is_partitioned(phase) != partitioned);
}

static void cut_into_parts(Stage *stage, int loop, int64_t parts) {
  stage->loops.extent[loop] /= parts;
  for (int i = 0; i < stage_access_count(stage); i++) {
    Access *access = stage_access(stage, i);
    access->phase_stride = access->address.step[loop] * stage->loops.extent[loop];
  }
}

// A sum over one sample of a value with no other reduced loop is that value.
static void drop_empty_reduction(Stage *stage) {
  Store *store = &stage->stores.items[0];
  if (stage->loops.reduced || stage->exprs.items[store->value].kind != EXPR_REDUCE)
    return;
  store->value = stage->exprs.items[store->value].operands[0];
  stage_prune(stage);
}

static void add_stage(Schedule *schedule, Stage stage, int *ready) {
  RegionId region = stage.stores.items[0].access.region;
  for (; region != NO_REGION; region = region_parent(schedule, region))
    ready[region] = MAX(ready[region], stage.phase);
  VECTOR_PUSH(schedule->arena, schedule->stages, stage);
}

static void add_batch_sum(Schedule *schedule, Stage stage, int64_t parts, int *ready) {
  Stage combine = sum_for_each_worker(schedule, &stage, parts);
  drop_empty_reduction(&stage);
  VECTOR_PUSH(schedule->arena, schedule->stages, stage);
  combine.phase++;

  add_stage(schedule, combine, ready);
}

static void assign_phases(Schedule *schedule, const Survey *surveys, int64_t parts) {
  g_autofree int *ready = g_new0(int, schedule->regions.count);
  const Stage *stages = schedule->stages.items;
  int count = schedule->stages.count;
  schedule->stages.items = NULL;
  schedule->stages.count = schedule->stages.capacity = 0;
  for (int i = 0; i < count; i++) {
    Stage stage = stages[i];
    int loop = is_cut(surveys[i], parts) ? surveys[i].loop : NO_LOOP;
    bool sums_batch = loop != NO_LOOP && mask_has(stage.loops.reduced, loop);
    stage.phase = earliest_phase(schedule, &stage, ready, loop != NO_LOOP);
    if (loop != NO_LOOP)
      cut_into_parts(&stage, loop, parts);
    stage_normalize(&stage);
    if (sums_batch)
      add_batch_sum(schedule, stage, parts, ready);
    else
      add_stage(schedule, stage, ready);
  }
}

void partition_batch(Schedule *schedule, SwitchOff switched_off) {
  g_autofree Survey *surveys = g_new0(Survey, schedule->stages.count);
  bool allowed = schedule->target.dialect == DIALECT_C && !(switched_off & SWITCH_OFF_PARTITIONING);
  for (int i = 0; allowed && i < schedule->stages.count; i++)
    surveys[i] = survey_stage(schedule, &schedule->stages.items[i]);
  int64_t parts = allowed ? choose_parts(schedule, surveys) : 1;
  assign_phases(schedule, surveys, parts);
  schedule_sort(schedule);

  // The last phase is global, for the copies that update_in_place may add.
  int last = schedule->stages.count ? schedule->stages.items[schedule->stages.count - 1].phase : 0;
  for (int phase = 0; phase <= (last | 1); phase++) {
    bool cut = is_partitioned(phase);
    SchedulePhase entry = {cut ? PHASE_PARTITIONED : PHASE_CONCURRENT, phase == SETUP_PHASE, cut ? parts : 1};
    VECTOR_PUSH(schedule->arena, schedule->phases, entry);
  }
}
