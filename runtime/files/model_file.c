#include "runtime/files/model_file.h"

#include "compiler/print/page.h"
#include "runtime/data/dataset.h"
#include "runtime/files/json.h"
#include "runtime/files/safetensors.h"

#define VERSION_KEY "nsm.format_version"
#define MODULE_KEY "nsm.module"
#define DATA_KEY "nsm.data"
#define PROTOCOL_KEY "nsm.protocol"
#define NAMES_KEY "nsm.names"

static json_t *count_or_null(int64_t count) {
  return count ? json_integer(count) : json_null();
}

static json_t *list_names(GStrv names) {
  json_t *list = json_array();
  for (; names && *names; names++)
    json_array_append_new(list, json_of_bytes(*names));
  return list;
}

static json_t *describe_names(const Provenance *provenance) {
  json_t *channels = json_array();
  for (guint i = 0; i < provenance->channels->len; i++) {
    const char *name = provenance->channels->pdata[i], *units = provenance->units->pdata[i];
    g_autofree char *label = units && *units ? g_strdup_printf("%s (%s)", name, units) : g_strdup(name);
    json_array_append_new(channels, json_of_bytes(label));
  }
  return json_pack("{s:o, s:o, s:o}", "channels", channels, "parameters",
                   list_names(provenance->layout.parameters), "statics",
                   list_names(provenance->layout.statics));
}

bool model_file_write(const ModelDescription *description, TensorSet *set, const char *path, GError **error) {
  DataFacts facts = description->facts;
  json_t *data = layout_to_json(&description->layout);
  json_object_set_new(data, "grid", shape_to_json(facts.grid));
  json_object_set_new(data, "channels", json_integer(facts.channels));
  json_object_set_new(data, "scattered_dimensions", count_or_null(facts.dimensions));
  json_object_set_new(data, "parameter_count", count_or_null(facts.parameters));
  json_object_set_new(data, "static_count", count_or_null(facts.statics));
  Protocol runs = description->protocol;
  json_t *protocol = json_pack("{s:o, s:o, s:o, s:b}", "window", count_or_null(runs.window), "seen",
                               count_or_null(runs.seen), "history", count_or_null(runs.history), "restarts",
                               description->cadence.restarts);

  tensors_set_entry(set, VERSION_KEY, json_integer(MODEL_FORMAT_VERSION));
  tensors_set_entry(set, MODULE_KEY, module_save(description->module));
  tensors_set_entry(set, DATA_KEY, data);
  tensors_set_entry(set, PROTOCOL_KEY, protocol);
  if (description->provenance)
    tensors_set_entry(set, NAMES_KEY, describe_names(description->provenance));
  return tensors_check_finite(set, error) && safetensors_write(set, path, error);
}

static bool check_version(const TensorSet *set, GError **error) {
  g_autoptr(JsonValue) entry = tensors_entry(set, VERSION_KEY);
  json_int_t version = json_integer_value(entry);
  if (version < 1)
    return fail_with(error,
                     "not a model file: it has no format version; `nsmc run` and `nsmc train` write one");
  return check_format_version("model", version, MODEL_FORMAT_VERSION, error);
}

static bool fail_damaged(const char *name, GError **error) {
  return fail_with(error, "the model is damaged: `%s` is missing or invalid", name);
}

static bool read_entry(const TensorSet *set, const char *key, const Option *options, GError **error) {
  g_autoptr(JsonValue) entry = tensors_entry(set, key);
  Request request = {.function = key, .named = entry, .place = key};
  return (json_is_object(entry) && request_read(&request, options, NULL)) || fail_damaged(key, error);
}

static bool read_settings(ModelFile *model, GError **error) {
  ModelDescription *description = &model->description;
  DataFacts *facts = &description->facts;
  int64_t dimensions = 0;
  const Option data[] = {LAYOUT_OPTIONS(&description->layout),
                         {"grid", &OPTION_GRID, &facts->grid},
                         {"channels", &OPTION_COUNT, &facts->channels},
                         {"scattered_dimensions", &OPTION_COUNT_OR_NONE, &dimensions},
                         {"parameter_count", &OPTION_COUNT_OR_NONE, &facts->parameters},
                         {"static_count", &OPTION_COUNT_OR_NONE, &facts->statics},
                         {0}};
  const Option protocol[] = {
      RUN_OPTIONS(&description->protocol), {"restarts", &OPTION_FLAG, &description->cadence.restarts}, {0}};
  if (!read_entry(model->tensors, DATA_KEY, data, error) ||
      !read_entry(model->tensors, PROTOCOL_KEY, protocol, error))
    return false;
  facts->dimensions = (int)dimensions;
  facts->points = dimensions ? POINTS_OWN : POINTS_GRID;
  return (facts->grid.rank > 0 && facts->channels > 0 && dimensions <= MAX_SPACE_AXES) ||
         fail_damaged(DATA_KEY, error);
}

static bool check_shape(const TensorSet *set, const char *name, Shape shape, GError **error) {
  const HostTensor *tensor = tensors_find(set, name);
  return (tensor && shape_equal(tensor->shape, shape)) || fail_damaged(name, error);
}

static bool read_time(const TensorSet *set, const char *name, double *time, GError **error) {
  if (!check_shape(set, name, SCALAR_SHAPE, error))
    return false;
  *time = tensors_find(set, name)->values[0];
  return *time >= 0 || fail_damaged(name, error);
}

static bool check_tensors(const TensorSet *set, ModelDescription *description, GError **error) {
  DataFacts facts = description->facts;
  return tensors_check_finite(set, error) && check_shape(set, DATA_MEAN, SHAPE(facts.channels), error) &&
         check_shape(set, DATA_STD, SHAPE(facts.channels), error) &&
         check_shape(set, DATA_BOUNDS, SHAPE(2, space_dimensions(facts)), error) &&
         (facts.points != POINTS_GRID || check_shape(set, DATA_GRID, points_shape(facts), error)) &&
         read_time(set, DATA_DURATION, &description->cadence.duration, error) &&
         read_time(set, DATA_STEP, &description->cadence.step, error);
}

static bool read_module(ModelFile *model, GError **error) {
  g_autoptr(JsonValue) saved = tensors_entry(model->tensors, MODULE_KEY);
  if (!saved)
    return fail_damaged(MODULE_KEY, error);
  model->description.module = module_restore(saved, error);
  if (!model->description.module)
    return false;
  return module_data(model->description.module) || fail_damaged(MODULE_KEY, error);
}

char *model_file_in(const char *path) {
  return g_file_test(path, G_FILE_TEST_IS_DIR) ? g_build_filename(path, MODEL_FILE_NAME, NULL)
                                               : g_strdup(path);
}

ModelFile *model_file_read(const char *path, GError **error) {
  g_autoptr(ModelFile) model = g_new(ModelFile, 1);
  *model = (ModelFile){.tensors = safetensors_read(path, error)};
  if (!model->tensors)
    return NULL;
  if (check_version(model->tensors, error) && read_settings(model, error) &&
      check_tensors(model->tensors, &model->description, error) && read_module(model, error))
    return g_steal_pointer(&model);
  g_prefix_error(error, "%s: ", path);
  return NULL;
}

char *model_file_names(const ModelFile *model, const char *kind) {
  g_autoptr(JsonValue) names = tensors_entry(model->tensors, NAMES_KEY);
  const json_t *list = json_object_get(names, kind);
  GString *text = g_string_new(NULL);
  for (size_t i = 0; json_is_string(json_array_get(list, i)); i++)
    g_string_append_printf(text, "%s%s", i ? ", " : "", json_string_value(json_array_get(list, i)));
  return g_string_free(text, false);
}

void model_file_destroy(ModelFile *model) {
  g_clear_pointer(&model->description.module, module_destroy);
  g_clear_pointer(&model->tensors, tensors_destroy);
  layout_clear(&model->description.layout);
  g_free(model);
}
