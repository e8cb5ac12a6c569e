#include "runtime/training/plan.h"

#include "runtime/prediction/mapper.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

static bool fail_at_sampler(const Sampler *sampler, GError **error, const char *cause) {
  return request_fail(&(Request){.place = sampler->place}, error, "%s", cause);
}

bool describe_use(Module *module, const Dataset *dataset, const Protocol *protocol, DataFacts *facts,
                  Split *split, GError **error) {
  *facts = dataset->facts;
  facts->use.history = protocol->history;
  facts->use.frames_at_once = MAX(dataset->frames - given_frames(protocol), 1);
  if (module_stage_count(module) > 0) {
    if (!split_dataset(dataset, protocol, split, error))
      return false;
    facts->use.runs = run_count(split->training);
    facts->use.frames = split->training.frames;
  }
  return module_find_latent(module, facts, error);
}

static bool reads_encoded_statistics(const Graph *graph) {
  return graph_variable(graph, DATA_ENCODED_MEAN) || graph_variable(graph, DATA_ENCODED_STD);
}

static double longest_lead_time(const TrainingPlan *plan, const PlannedStage *stage) {
  const Sampler *sampler = &stage->sampler;
  if (sampler->kind != SAMPLER_PAIRS)
    return (double)MAX(sampler->length - MAX(plan->facts.use.history, 1), 0) * stage->time_step;
  const double *times = plan->dataset->times + plan->split.training.first_frame;
  double longest = 0;
  for (int64_t start = sampler->length - 1; start + sampler->reach < sampler->frames; start++)
    longest = fmax(longest, times[start + sampler->reach] - times[start]);
  return longest;
}

// The last stage that spans time sets it.
static bool learn_cadence(TrainingPlan *plan, Dynamics dynamics, GError **error) {
  const Sampler *last = NULL;
  Cadence *cadence = &plan->cadence;
  cadence->step = even_time_step(plan->dataset);
  for (const PlannedStage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
    double duration = longest_lead_time(plan, stage);
    if (duration > 0) {
      last = &stage->sampler;
      *cadence = (Cadence){stage->time_step, fmax(cadence->duration, duration), last->anywhere};
    }
  }
  for (int i = 0; i < plan->stage_count; i++)
    if (plan->stages[i].sampler.kind == SAMPLER_FRAMES)
      plan->stages[i].time_step = cadence->step;
  if (dynamics == DYNAMICS_STEPS && last && last->kind == SAMPLER_PAIRS && last->reach > 1)
    return fail_at_sampler(last, error,
                           "`advance` moves by one step, so train it on windows, as in runs.windows(2)");
  return true;
}

static bool plan_stage(TrainingPlan *plan, Module *module, int number, GError **error) {
  PlannedStage *stage = &plan->stages[number];
  TrainingStage declared;
  if (!(stage->step = module_training_step(module, &plan->facts, number, &declared, error)))
    return false;
  const Sampler *sampler = &declared.sampler;
  double steps = declared.steps
                     ? (double)declared.steps
                     : ceil((double)declared.epochs * (double)sampler->epoch / (double)declared.batch);
  if (steps >= CLOCK_LIMIT)
    return request_fail(&(Request){.place = sampler->place}, error,
                        "the stage `%s` has %.0f steps, and must have fewer than %d", declared.name, steps,
                        CLOCK_LIMIT);
  *stage = (PlannedStage){.name = g_strdup(declared.name),
                          .step = stage->step,
                          .sampler = *sampler,
                          .batch = declared.batch,
                          .steps = (int64_t)steps,
                          .selection = declared.selection,
                          .time_step = even_time_step(plan->dataset) * (double)sampler->spacing,
                          .encodes = sampler->encoded || reads_encoded_statistics(stage->step)};
  if (stage->time_step == 0 && (sampler->length > 1 || graph_variable(stage->step, DATA_STEP)))
    return fail_at_sampler(sampler, error,
                           "windows, a history and runs.step need times that are evenly spaced");
  if (!stage->encodes || plan->encoding)
    return true;
  int64_t batch = suitable_batch(sampler->runs * sampler->frames, frame_size(plan->facts));
  return (plan->encoding = module_encoding(module, &plan->facts, batch, error));
}

// ---- Validation

static bool can_start_late(const TrainingPlan *plan, GError **error) {
  return !plan->split.by_time || plan->cadence.restarts || plan->split.training.stride != 0 ||
         fail_with(error,
                   "%s has one trajectory, so it is split in time, and the model must learn to start "
                   "from any frame: give the sampler a horizon, as in pairs(horizon = 10), or a length",
                   plan->dataset->name);
}

static bool trains(const PlannedStage *stage, const char *name) {
  const Variable *variable = graph_variable(stage->step, name);
  return variable && variable->role == ROLE_PARAMETER && variable->next != NO_NODE;
}

typedef struct {
  bool by_stage, only_later; // whether it reads a parameter that is trained so
} Trained;

// A graph also declares the parameters of a block's body that it never reads.
static Trained find_trained(const TrainingPlan *plan, const PlannedStage *stage, const Graph *graph) {
  g_autoptr(Arena) arena = arena_create();
  int *uses = graph_count_uses(graph, arena);
  for (int loop = 0; loop < graph->loops.count; loop++)
    for (int i = 0; i < graph->loops.items[loop].carried.count; i++) {
      Carried carried = graph->loops.items[loop].carried.items[i];
      uses[carried.start] = uses[carried.next] = 1;
    }
  graph_spread_uses(graph, uses);
  Trained found = {0};
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    if (variable->node == NO_NODE || !uses[variable->node])
      continue;
    int first = 0;
    while (first < plan->stage_count && !trains(&plan->stages[first], variable->name))
      first++;
    found.by_stage |= trains(stage, variable->name);
    found.only_later |= first < plan->stage_count && first > stage - plan->stages;
  }
  return found;
}

// A stage that leaves the dynamics alone, or some of them untrained, is judged on its autoencoder.
static bool plan_validation(TrainingPlan *plan, PlannedStage *stage, Module *module, const Protocol *protocol,
                            GError **error) {
  RolloutRequest request = {.given = plan->dataset,
                            .part = plan->split.validation,
                            .history = protocol->history,
                            .cadence = plan->cadence};
  if (request.part.trajectories == 0)
    return fail_at_sampler(&stage->sampler, error, "`validate` needs data, and `split` leaves none for it");
  if (!can_start_late(plan, error) || !cut_into_windows(plan->dataset, protocol, &request.part, error))
    return false;
  bool has_latent = module_declares(module, "encode");
  if (module_dynamics(module) != DYNAMICS_NONE) {
    if (!(stage->validation = rollout_create(module, &request, error)))
      return false;
    Trained dynamics = find_trained(plan, stage, stage->validation->prediction);
    if (dynamics.by_stage && !(dynamics.only_later && has_latent))
      return true;
    g_clear_pointer(&stage->validation, rollout_destroy);
  }
  request.kind = ROLLOUT_RECONSTRUCTION;
  if (has_latent && !(stage->validation = rollout_create(module, &request, error)))
    return false;
  return (has_latent && (find_trained(plan, stage, stage->validation->encoding).by_stage ||
                         find_trained(plan, stage, stage->validation->decoding).by_stage)) ||
         fail_at_sampler(&stage->sampler, error,
                         "`validate` scores predictions, and this stage trains nothing that they use");
}

// ---- The whole

TrainingPlan *training_plan_create(Module *module, const Dataset *dataset, const Protocol *protocol,
                                   GError **error) {
  int count = module_stage_count(module);
  assert(count > 0);
  g_autoptr(TrainingPlan) plan = g_new(TrainingPlan, 1);
  *plan = (TrainingPlan){.dataset = dataset, .stages = g_new0(PlannedStage, count), .stage_count = count};
  if (!describe_use(module, dataset, protocol, &plan->facts, &plan->split, error))
    return NULL;
  for (int number = 0; number < count; number++)
    if (!plan_stage(plan, module, number, error))
      return NULL;
  if (!learn_cadence(plan, module_dynamics(module), error))
    return NULL;
  for (PlannedStage *stage = plan->stages; stage < plan->stages + count; stage++)
    if (stage->selection.interval && !plan_validation(plan, stage, module, protocol, error))
      return NULL;
  return g_steal_pointer(&plan);
}

void training_plan_destroy(TrainingPlan *plan) {
  for (int i = 0; i < plan->stage_count; i++) {
    graph_destroy(plan->stages[i].step);
    g_clear_pointer(&plan->stages[i].validation, rollout_destroy);
    g_free(plan->stages[i].name);
  }
  graph_destroy(plan->encoding);
  g_free(plan->stages);
  g_free(plan);
}

bool training_plan_check_testable(const TrainingPlan *plan, GError **error) {
  if (plan->split.test.trajectories == 0)
    return fail_with(error, "`split` leaves no test data; give it a share, or use `nsmc train`");
  return can_start_late(plan, error);
}

char *describe_position(const TrainingPlan *plan, Position position) {
  if (position.stage >= plan->stage_count)
    return g_strdup("the end of the training");
  return g_strdup_printf("step %" PRId64 " of `%s`", position.step, plan->stages[position.stage].name);
}
