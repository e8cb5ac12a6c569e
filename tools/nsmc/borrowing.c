#include "tools/nsmc/borrowing.h"

#include "runtime/files/safetensors.h"
#include "runtime/training/judge.h"
#include "tools/nsmc/progress.h"

#include <math.h>
#include <string.h>

// DistributedDataParallel, torch.compile and most Lightning modules put these before every name.
static const char *const WRAPPERS[] = {"module.", "_orig_mod.", "model."};

// NULL if the model has none of that name.
static const Variable *find_parameter(GTree *parameters, const char *path) {
  g_autofree char *name = g_strconcat(PARAMETER_PREFIX, path, NULL);
  const Variable *found = g_tree_lookup(parameters, name);
  for (size_t i = 0; !found && i < G_N_ELEMENTS(WRAPPERS); i++)
    if (g_str_has_prefix(path, WRAPPERS[i]))
      found = find_parameter(parameters, path + strlen(WRAPPERS[i]));
  return found;
}

static bool fail_for_shape(const Variable *parameter, Shape given, GError **error) {
  g_autoptr(GString) message = g_string_new(NULL);
  g_string_printf(message, "`%s` has the shape ", parameter->name + strlen(PARAMETER_PREFIX));
  shape_print(message, given);
  g_string_append(message, ", but the model needs ");
  shape_print(message, parameter->shape);
  return fail_with(error, "%s; a layer that is to begin afresh needs another name", message->str);
}

static const char *first_missing(GTree *parameters, const TensorSet *weights) {
  for (GTreeNode *node = g_tree_node_first(parameters); node; node = g_tree_node_next(node))
    if (!tensors_find(weights, g_tree_node_key(node)))
      return (const char *)g_tree_node_key(node) + strlen(PARAMETER_PREFIX);
  return NULL;
}

static bool take_parameters(TensorSet *weights, const TensorSet *file, GTree *parameters, GError **error) {
  const char *prefix = tensors_count(file, PARAMETER_PREFIX) > 0 ? PARAMETER_PREFIX : "";
  g_autofree char *spare = NULL;
  int spares = 0;
  for (int i = 0; i < file->tensors.count; i++) {
    const HostTensor *tensor = &file->tensors.items[i];
    if (!g_str_has_prefix(tensor->name, prefix))
      continue;
    const Variable *parameter = find_parameter(parameters, tensor->name + strlen(prefix));
    if (parameter && !shape_equal(parameter->shape, tensor->shape))
      return fail_for_shape(parameter, tensor->shape, error);
    if (parameter && !tensors_find(weights, parameter->name))
      tensors_add_copy(weights, parameter->name, tensor);
    else if (spares++ == 0)
      spare = g_strescape(tensor->name + strlen(prefix), NULL);
  }
  const char *missing = first_missing(parameters, weights);
  if (weights->tensors.count == 0)
    return fail_with(error,
                     "it has none of the model's parameters: its names are such as `%s`, and the model's "
                     "such as `%s`",
                     spare ? spare : "", missing);
  if (missing)
    warn_user("--from lacks %d of the model's tensors, such as `%s`, so they begin afresh",
              g_tree_nnodes(parameters) - weights->tensors.count, missing);
  if (spares)
    warn_user("the model has no use for %d of the tensors of --from, such as `%s`", spares, spare);
  return true;
}

// The weights expect their inputs in these units.
static void take_statistics(TensorSet *weights, const TensorSet *file, DataFacts facts) {
  const struct {
    const char *name;
    int64_t channels;
  } kept[] = {{DATA_MEAN, facts.channels},
              {DATA_STD, facts.channels},
              {DATA_STATIC_MEAN, facts.statics},
              {DATA_STATIC_STD, facts.statics},
              {DATA_PARAMETER_MEAN, facts.parameters},
              {DATA_PARAMETER_STD, facts.parameters}};
  for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
    const HostTensor *tensor = tensors_find(file, kept[i].name);
    if (tensor && shape_equal(tensor->shape, SHAPE(kept[i].channels)))
      tensors_add_copy(weights, kept[i].name, tensor);
  }
}

static void warn_of_other_times(const TensorSet *file, const TrainingPlan *plan) {
  const struct {
    const char *variable, *name;
    double now;
  } times[] = {{DATA_DURATION, "runs.duration", plan->cadence.duration},
               {DATA_STEP, "runs.step", plan->cadence.step}};
  for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
    const HostTensor *old = tensors_find(file, times[i].variable);
    if (old && graph_variable(plan->stages[plan->stage_count - 1].step, times[i].variable) &&
        fabs(old->values[0] - times[i].now) > TIME_TOLERANCE * times[i].now)
      warn_user("%s was %g when the weights of --from were trained, and is %g now, so they begin as another "
                "function of time",
                times[i].name, old->values[0], times[i].now);
  }
}

TensorSet *borrow_weights(const char *path, GTree *parameters, const TrainingPlan *plan, GError **error) {
  g_autoptr(TensorSet) file = safetensors_read(path, error);
  if (!file)
    return NULL;
  g_autoptr(TensorSet) weights = tensors_create();
  g_autoptr(TensorSet) chosen = tensors_create();
  copy_chosen_weights(chosen, file);
  if (take_parameters(weights, chosen->tensors.count ? chosen : file, parameters, error)) {
    take_statistics(weights, file, plan->facts);
    warn_of_other_times(file, plan);
    if (tensors_check_finite(weights, error))
      return g_steal_pointer(&weights);
  }
  g_prefix_error(error, "%s: ", path);
  return NULL;
}
