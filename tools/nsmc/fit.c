#include "tools/nsmc/fit.h"

#include "compiler/ir/printable.h"
#include "runtime/files/model_file.h"
#include "tools/nsmc/advice.h"
#include "tools/nsmc/borrowing.h"
#include "tools/nsmc/checkpointer.h"
#include "tools/nsmc/data_warnings.h"
#include "tools/nsmc/display.h"
#include "tools/nsmc/interrupt.h"
#include "tools/nsmc/ranks.h"
#include "tools/nsmc/report.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <string.h>

Fit *fit_prepare(Settings *settings, FitAim aim, GError **error) {
  g_autoptr(Fit) fit = g_new0(Fit, 1);
  if (!ranks_join(settings, &fit->cluster, error))
    return NULL;
  Experiment *experiment = fit->experiment = experiment_open(settings, error);
  if (!experiment || !(fit->plan = experiment_plan(experiment, error)))
    return NULL;
  for (int i = 0; i < fit->plan->stage_count; i++)
    if (!joint_check(fit->cluster, fit->plan->stages[i].step, fit->plan->stages[i].batch, error))
      return NULL;
  if (aim == FIT_AND_TEST && !(experiment_require(experiment, GRAPH_PREDICT, error) &&
                               training_plan_check_testable(fit->plan, error)))
    return NULL;
  if (module_dynamics(experiment->module) != DYNAMICS_NONE &&
      !(fit->test = experiment_test(experiment, fit->plan, error)))
    return NULL;
  return g_steal_pointer(&fit);
}

void fit_destroy(Fit *fit) {
  progress_clear(&fit->progress);
  g_clear_pointer(&fit->engine, engine_destroy);
  g_clear_pointer(&fit->test, rollout_destroy);
  g_clear_pointer(&fit->plan, training_plan_destroy);
  g_clear_pointer(&fit->experiment, experiment_destroy);
  g_clear_pointer(&fit->folder, run_folder_release);
  g_free(fit);
}

// ---- What the user is told

// Those of all the fit's graphs, by name: each with a use that trains it, if there is one.
static GTree *list_parameters(const Fit *fit) {
  GTree *parameters = g_tree_new((GCompareFunc)strcmp);
  g_autoptr(GPtrArray) graphs = g_ptr_array_new();
  for (int i = 0; i < fit->plan->stage_count; i++)
    g_ptr_array_add(graphs, fit->plan->stages[i].step);
  RolloutGraphs tested = fit->test ? rollout_graphs(fit->test) : (RolloutGraphs){0};
  for (const Graph **graph = tested.items; *graph; graph++)
    g_ptr_array_add(graphs, (Graph *)*graph);
  for (guint g = 0; g < graphs->len; g++) {
    const Graph *graph = graphs->pdata[g];
    for (Variable *variable = graph->variables.items;
         variable < graph->variables.items + graph->variables.count; variable++)
      if (variable->role == ROLE_PARAMETER &&
          (variable->next != NO_NODE || !g_tree_lookup(parameters, variable->name)))
        g_tree_insert(parameters, (char *)variable->name, variable);
  }
  return parameters;
}

static void introduce_model(const Fit *fit) {
  g_autoptr(GTree) parameters = list_parameters(fit);
  int64_t count = 0, untrained = 0;
  const char *example = NULL;
  for (GTreeNode *node = g_tree_node_first(parameters); node; node = g_tree_node_next(node)) {
    const Variable *variable = g_tree_node_value(node);
    count += shape_count(variable->shape);
    untrained += variable->next == NO_NODE ? shape_count(variable->shape) : 0;
    example = example || variable->next != NO_NODE ? example : variable->name;
  }
  fprintf(stderr, "model: %s parameters\n", with_commas(count).text);
  if (untrained)
    warn_user("no stage trains %s of them, such as %s, so they keep their initial values",
              with_commas(untrained).text, example);
}

static void introduce(const Fit *fit) {
  const Dataset *dataset = fit->plan->dataset;
  Split split = fit->plan->split;
  g_autoptr(GString) shape = g_string_new(NULL);
  shape_print(shape, shape_insert(batch_shape(dataset->facts, dataset->trajectories), 1, dataset->frames));
  g_autofree char *name = printable_line(dataset->name);
  fprintf(stderr, "data: %s %s; %s: %" PRId64 " to train on, %" PRId64 " to test\n", name, shape->str,
          split.by_time ? "frames" : "trajectories",
          split.by_time ? split.training.windows * split.training.frames : split.training.trajectories,
          split.by_time ? split.test.windows * (split.test.frames - given_frames(&fit->experiment->protocol))
                        : split.test.trajectories);
  introduce_model(fit);
  if (fit->cluster)
    fprintf(stderr, "ranks: %d, which divide each batch\n", fit->cluster->ranks);
  warn_of_reading(dataset);
  warn_of_zero_trajectories(dataset);
  warn_of_constant_channels(dataset, split.training);
}

// ---- Training

static bool save(const Fit *fit, const ModelDescription *description, GError **error) {
  // The prediction may have parameters that no stage reads.
  RolloutGraphs graphs = fit->test ? rollout_graphs(fit->test) : (RolloutGraphs){0};
  for (const Graph **graph = graphs.items; *graph; graph++)
    if (!engine_initialize(fit->engine, *graph, error))
      return false;
  g_autoptr(TensorSet) set = tensors_create();
  if (!tensors_fetch(set, PARAMETER_PREFIX, fit->engine, error) ||
      !tensors_fetch(set, DATA_PREFIX, fit->engine, error) ||
      !model_file_write(description, set, fit->folder->model, error))
    return false;
  g_unlink(fit->folder->interim);
  return true;
}

static TensorSet *borrow(const Fit *fit, GError **error) {
  g_autoptr(GTree) parameters = list_parameters(fit);
  g_autofree char *path = model_file_in(fit->experiment->settings->from);
  return borrow_weights(path, parameters, fit->plan, error);
}

static bool claim_folder(Fit *fit, GError **error) {
  const Settings *settings = fit->experiment->settings;
  return (fit->folder = run_folder_claim(settings, error)) &&
         run_folder_check(fit->folder, settings, fit->experiment->dataset, error);
}

static bool train_from(Fit *fit, Checkpointer *checkpointer, GError **error) {
  const Settings *settings = fit->experiment->settings;
  g_autoptr(TensorSet) weights = NULL;
  if ((settings->from && !checkpointer->start.tensors && !(weights = borrow(fit, error))) ||
      !checkpointer_begin(checkpointer, weights, error))
    return false;
  g_auto(Display) display =
      display_begin(&fit->progress, fit->engine, fit->folder ? &checkpointer->log : NULL);
  Course course = {.seed = settings->seed,
                   .start = checkpointer->start,
                   .weights = weights,
                   .seconds = 60 * settings->minutes,
                   .cluster = fit->cluster,
                   .watch = display_watch(&display),
                   .keeper = checkpointer_keeper(checkpointer)};
  interrupts_defer();
  bool trained = train(fit->engine, fit->plan, course, error);
  interrupts_allow();
  if (!trained)
    checkpointer_advise(checkpointer, error);
  return trained || advise_on_training(fit->experiment, fit->plan, fit->engine, error);
}

static bool check_room(const Fit *fit, GError **error) {
  for (const PlannedStage *stage = fit->plan->stages; stage < fit->plan->stages + fit->plan->stage_count;
       stage++)
    if (!joint_check_room(fit->engine, fit->cluster, stage->step, stage->batch, error))
      return advise_on_training(fit->experiment, fit->plan, fit->engine, error);
  RolloutGraphs graphs = fit->test ? rollout_graphs(fit->test) : (RolloutGraphs){0};
  for (const Graph **graph = graphs.items; *graph; graph++)
    if (!engine_check_room(fit->engine, *graph, error)) {
      g_prefix_error(error, "for the prediction, ");
      return false;
    }
  return true;
}

bool fit_train(Fit *fit, GError **error) {
  fit->engine = open_engine(fit->experiment->settings, &fit->progress, error);
  if (!fit->engine || !check_room(fit, error) || !experiment_load(fit->experiment, error) ||
      (is_leader(fit->cluster) && !claim_folder(fit, error)))
    return false;
  introduce(fit);
  g_auto(Checkpointer) checkpointer = {0};
  if (!checkpointer_open(&checkpointer, fit->experiment, fit->plan, fit->engine, fit->folder, error) ||
      !train_from(fit, &checkpointer, error))
    return false;
  ranks_leave();
  fit->cluster = NULL;
  return !fit->folder || save(fit, &checkpointer.model, error);
}
