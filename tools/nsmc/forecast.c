#include "tools/nsmc/forecast.h"

#include "runtime/data/pairs.h"
#include "runtime/data/reader.h"
#include "runtime/files/model_file.h"
#include "runtime/training/rollout.h"
#include "tools/nsmc/progress.h"

#include <inttypes.h>
#include <math.h>

// Differences below this share are rounding.
static const double TOLERANCE = 1e-3;

// The layout of the training data if the file has it, and else the plain one.
static Dataset *read_data(ModelFile *model, const Settings *settings, GError **error) {
  Layout *stored = &model->description.layout;
  g_auto(Layout) plain = layout_plain();
  settings_override_layout(settings, stored);
  settings_override_layout(settings, &plain);
  bool use_plain = !file_has_layout(settings->data, stored) && file_has_layout(settings->data, &plain);
  return dataset_read(settings->data, use_plain ? &plain : stored, DATA_VALUES, error);
}

static void append_facts(GString *out, DataFacts facts) {
  g_string_append(out, "a grid of ");
  shape_print(out, facts.grid);
  g_string_append_printf(out, " and %" PRId64 " channel%s", facts.channels, facts.channels == 1 ? "" : "s");
}

static bool check_data(const Dataset *data, DataFacts trained, GError **error) {
  if (data->frames < 2)
    return fail_with(error, "%s has one frame, so there is no later time to predict", data->name);
  if (shape_equal(data->facts.grid, trained.grid) && data->facts.channels == trained.channels)
    return true;
  g_autoptr(GString) message = g_string_new(" has ");
  append_facts(message, data->facts);
  g_string_append(message, ", but the model was trained on ");
  append_facts(message, trained);
  return fail_with(error, "%s%s", data->name, message->str);
}

static bool has_points(const Dataset *data, const HostTensor *trained) {
  g_autofree float *points = dataset_points(data);
  double difference = 0, size = 0;
  for (int64_t i = 0, count = shape_count(trained->shape); i < count; i++) {
    difference = fmax(difference, fabsf(points[i] - trained->values[i]));
    size = fmax(size, fabsf(trained->values[i]));
  }
  return difference <= TOLERANCE * size;
}

static void warn_of_novelty(const ModelFile *model, const Dataset *data) {
  if (!has_points(data, tensors_find(model->tensors, DATA_GRID)))
    warn_user("%s: the coordinates differ from those that the model was trained on", data->name);
  double trained = tensors_find(model->tensors, DATA_DURATION)->values[0];
  double longest = longest_lead_time(data, dataset_whole(data), model->description.horizon);
  if (longest > trained * (1 + TOLERANCE))
    warn_user("%s: lead times reach %g, but the model was trained only up to %g", data->name, longest,
              trained);
}

static Graph *build_prediction(const ModelFile *model, const Rollout *rollout, GError **error) {
  if (!module_has_prediction(model->description.module)) {
    fail_with(error, "the model has no `predict` declaration");
    return NULL;
  }
  g_autoptr(Graph) graph = rollout_graph(model->description.module, model->description.facts, rollout, error);
  return graph && tensors_check_complete(model->tensors, PARAMETER_PREFIX, graph, error)
             ? g_steal_pointer(&graph)
             : NULL;
}

static Dataset *apply_model(const ModelFile *model, const Dataset *data, const Settings *settings,
                            GError **error) {
  g_auto(Progress) progress = {0};
  Rollout rollout = {.part = dataset_whole(data),
                     .horizon = model->description.horizon,
                     .seed = settings->seed,
                     .on_progress = progress_of_rollout,
                     .context = &progress};
  g_autoptr(Graph) graph = build_prediction(model, &rollout, error);
  if (!graph) {
    g_prefix_error(error, "%s: ", settings->operand);
    return NULL;
  }
  g_autoptr(Engine) engine = open_engine(settings, &progress, error);
  if (!engine || !tensors_send(model->tensors, PARAMETER_PREFIX, engine, error) ||
      !tensors_send(model->tensors, DATA_PREFIX, engine, error))
    return NULL;
  return roll_out(engine, graph, data, &rollout, error);
}

bool forecast_make(Forecast *forecast, const Settings *settings, GError **error) {
  if (!settings->data)
    return fail_usage(error, "--data is missing");
  g_autofree char *path = g_file_test(settings->operand, G_FILE_TEST_IS_DIR)
                              ? g_build_filename(settings->operand, MODEL_FILE_NAME, NULL)
                              : g_strdup(settings->operand);
  if (settings->output && !settings_check_output(settings, settings->output, path, error))
    return false;
  g_autoptr(ModelFile) model = model_file_read(path, error);
  if (!model)
    return false;
  forecast->given = read_data(model, settings, error);
  if (!forecast->given || !check_data(forecast->given, model->description.facts, error))
    return false;
  warn_of_novelty(model, forecast->given);
  forecast->predicted = apply_model(model, forecast->given, settings, error);
  return forecast->predicted;
}

void forecast_clear(Forecast *forecast) {
  g_clear_pointer(&forecast->given, dataset_destroy);
  g_clear_pointer(&forecast->predicted, dataset_destroy);
}
