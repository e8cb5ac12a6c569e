#include "runtime/training/divergence.h"

#include "compiler/probe/probe.h"

#include <inttypes.h>

bool check_snapshot(const TrainingPlan *plan, Snapshot snapshot, GError **error) {
  const char *name = tensors_first_not_finite(snapshot.tensors);
  if (name)
    g_set_error(error, ENGINE_ERROR, ENGINE_ERROR_NOT_FINITE,
                "`%s` is not finite after step %" PRId64 " of `%s`", name, snapshot.position.step,
                plan->stages[snapshot.position.stage].name);
  return !name;
}

typedef struct {
  Trainer *trainer;
  Snapshot *sound;
  int64_t spoilt; // a step after which something is not finite
  char *victim;   // the variable that was last seen to be; NULL before any was
} Search;

// Takes the steps up to `step` again, and moves whichever end of the search that shows. False if it fails.
static bool try_step(Search *search, int64_t step) {
  g_autoptr(GError) error = NULL;
  bool stepped = trainer_rewind(search->trainer, *search->sound, &error);
  for (int64_t done = search->sound->position.step; stepped && done < step; done++)
    stepped = trainer_step(search->trainer, &error);
  g_autoptr(TensorSet) state = tensors_create();
  bool fetched =
      stepped && trainer_wait(search->trainer, &error) && trainer_fetch_state(search->trainer, state, &error);
  if (!fetched && !g_error_matches(error, ENGINE_ERROR, ENGINE_ERROR_NOT_FINITE))
    return false;
  const char *victim = fetched ? tensors_first_not_finite(state) : OUTPUT_LOSS;
  if (victim) {
    g_free(search->victim);
    search->victim = g_strdup(victim);
    search->spoilt = step;
  } else {
    tensors_destroy(search->sound->tensors);
    search->sound->tensors = g_steal_pointer(&state);
    search->sound->position.step = step;
  }
  return true;
}

// By bisection, which takes no more steps than lie between the ends.
static bool find_step(Search *search) {
  for (int64_t gap; (gap = search->spoilt - search->sound->position.step) > 1;)
    if (!try_step(search, search->spoilt - gap / 2))
      return false;
  return try_step(search, search->spoilt) && search->sound->position.step < search->spoilt;
}

static NodeId find_node(const Search *search, const Graph *step) {
  const Variable *victim = graph_variable(step, search->victim);
  if (!victim || victim->next == NO_NODE)
    return NO_NODE;
  g_autoptr(Graph) probe = probe_create(step, victim->next);
  g_autofree float *faults = g_new(float, shape_count(graph_variable(probe, OUTPUT_FAULTS)->shape));
  return trainer_rewind(search->trainer, *search->sound, NULL) &&
                 trainer_probe(search->trainer, probe, OUTPUT_FAULTS, faults, NULL)
             ? probe_blame(step, victim->next, faults)
             : NO_NODE;
}

void explain_divergence(Trainer *trainer, const TrainingPlan *plan, Snapshot *sound, int64_t spoilt,
                        GError **error) {
  Search search = {trainer, sound, .spoilt = spoilt};
  const PlannedStage *stage = &plan->stages[sound->position.stage];
  NodeId node = find_step(&search) ? find_node(&search, stage->step) : NO_NODE;
  g_autofree char *victim = search.victim;
  if (node == NO_NODE)
    return;
  g_autoptr(GString) message = g_string_new(NULL);
  g_string_append_printf(message, "\n  the first operation at fault, in step %" PRId64 ": ", search.spoilt);
  probe_describe(message, stage->step, node);
  if (!g_str_equal(victim, OUTPUT_LOSS))
    g_string_append_printf(message, "\n  it spoilt `%s`", victim);
  g_string_append_printf(message, "\n  %s",
                         search.spoilt > 1
                             ? "if it overflowed, try a lower rate, clip_norm, or normalising the inputs"
                             : "the stage had trained nothing yet, so look for an overflow, or a root, "
                               "logarithm or division out of range");
  append_to_error(error, "%s", message->str);
}
