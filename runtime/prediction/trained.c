#include "runtime/prediction/trained.h"

#include <inttypes.h>

bool check_model_serves(const ModelFile *model, const Graph *graph, GError **error) {
  return tensors_check_complete(model->tensors, PARAMETER_PREFIX, graph, error) &&
         tensors_check_complete(model->tensors, DATA_PREFIX, graph, error);
}

bool send_model(const ModelFile *model, Engine *engine, GError **error) {
  return tensors_send(model->tensors, PARAMETER_PREFIX, engine, error) &&
         tensors_send(model->tensors, DATA_PREFIX, engine, error);
}

// ---- Whether it suits some data

static void append_facts(GString *out, DataFacts facts) {
  if (facts.points == POINTS_GRID)
    shape_print(g_string_append(out, "a grid of "), facts.grid);
  else
    g_string_append_printf(out, "scattered points in %dD", facts.dimensions);
  g_string_append_printf(out, " and %" PRId64 " channel%s", facts.channels, facts.channels == 1 ? "" : "s");
  if (facts.parameters)
    g_string_append_printf(out, ", with %" PRId64 " parameter%s", facts.parameters,
                           facts.parameters == 1 ? "" : "s");
  if (facts.statics)
    g_string_append_printf(out, ", with %" PRId64 " static channel%s", facts.statics,
                           facts.statics == 1 ? "" : "s");
}

static bool fail_unlike(const char *name, DataFacts facts, DataFacts trained, const char *reason,
                        GError **error) {
  g_autoptr(GString) message = g_string_new(" has ");
  append_facts(message, facts);
  g_string_append(message, ", but the model was trained on ");
  append_facts(message, trained);
  return fail_with(error, "%s%s%s", name, message->str, reason);
}

bool is_on_grid(DataFacts facts, DataFacts trained) {
  return facts.points == POINTS_GRID && trained.points == POINTS_GRID &&
         shape_equal(facts.grid, trained.grid);
}

bool check_suitable(const char *name, DataFacts facts, DataFacts trained, GError **error) {
  if (facts.channels != trained.channels || space_dimensions(facts) != space_dimensions(trained) ||
      (facts.parameters && trained.parameters && facts.parameters != trained.parameters) ||
      (facts.statics && trained.statics && facts.statics != trained.statics))
    return fail_unlike(name, facts, trained, "", error);
  return true;
}

// Only a model that is told where its points are can know that they have changed.
bool check_knows_points(const char *name, DataFacts facts, DataFacts trained, const Graph *first,
                        GError **error) {
  return is_on_grid(facts, trained) || graph_variable(first, CASE_POINTS) ||
         fail_unlike(name, facts, trained, ", and does not use case.x", error);
}

bool check_query_dimensions(const char *name, DataFacts query, DataFacts trained, GError **error) {
  return space_dimensions(query) == space_dimensions(trained) ||
         fail_with(error, "%s has points in %dD, but the model was trained in %dD", name,
                   space_dimensions(query), space_dimensions(trained));
}
