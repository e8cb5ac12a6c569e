#include "runtime/training/checkpoint.h"

#include "runtime/data/digest.h"
#include "runtime/files/json.h"
#include "runtime/files/safetensors.h"

#include <string.h>
#include <zlib.h>

#define VERSION_KEY "nsm.checkpoint_version"
#define RUN_KEY "nsm.run"
#define POSITION_KEY "nsm.position"
#define DEVICE_KEY "nsm.device"
#define CHECKSUM_KEY "nsm.checksum"

// The library's files are left out, so that a run outlives an upgrade; and names, so that it can move.
json_t *describe_run(const Module *module, const Dataset *dataset, int64_t seed, double minutes) {
  g_autoptr(JsonValue) saved = module_save(module);
  json_t *sources = json_array(), *file;
  size_t number;
  json_array_foreach(json_object_get(saved, "files"), number, file) {
    if (!json_is_true(json_object_get(file, "library")))
      json_array_append(sources, json_object_get(file, "text"));
  }
  return json_pack("{s:o, s:O, s:I, s:I, s:o*}", "sources", sources, "constants",
                   json_object_get(saved, "constants"), "data", (json_int_t)dataset_digest(dataset), "seed",
                   (json_int_t)seed, "minutes", minutes > 0 ? json_real(minutes) : NULL);
}

static uLong add_text(uLong crc, const char *text) {
  return crc32_z(crc, (const Bytef *)text, text ? strlen(text) : 0);
}

uint32_t checksum_of_tensors(const TensorSet *set) {
  uLong crc = 0;
  for (int i = 0; i < set->tensors.count; i++) {
    const HostTensor *tensor = &set->tensors.items[i];
    crc = crc32_z(add_text(crc, tensor->name), (const Bytef *)tensor->values,
                  shape_count(tensor->shape) * sizeof(float));
  }
  return (uint32_t)crc;
}

static json_int_t checksum_of(const TensorSet *set) {
  uLong crc = checksum_of_tensors(set);
  const char *const keys[] = {RUN_KEY, POSITION_KEY, DEVICE_KEY};
  for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
    crc = add_text(crc, json_string_value(json_object_get(set->metadata, keys[i])));
  return (json_int_t)crc;
}

bool checkpoint_write(Snapshot snapshot, json_t *run, const char *device, const char *path, GError **error) {
  TensorSet *set = snapshot.tensors;
  tensors_set_entry(set, VERSION_KEY, json_integer(CHECKPOINT_FORMAT_VERSION));
  tensors_set_entry(set, RUN_KEY, json_incref(run));
  tensors_set_entry(set, POSITION_KEY,
                    json_pack("{s:i, s:I, s:I, s:f, s:I}", "stage", snapshot.position.stage, "step",
                              (json_int_t)snapshot.position.step, "steps", (json_int_t)snapshot.steps,
                              "seconds", snapshot.seconds, "log_bytes", (json_int_t)snapshot.log_bytes));
  tensors_set_entry(set, DEVICE_KEY, json_string(device));
  tensors_set_entry(set, CHECKSUM_KEY, json_integer(checksum_of(set)));
  return tensors_check_finite(set, error) && safetensors_write(set, path, error);
}

// ---- Reading

static json_int_t number_at(const TensorSet *set, const char *key) {
  g_autoptr(JsonValue) entry = tensors_entry(set, key);
  return json_is_integer(entry) ? json_integer_value(entry) : -1;
}

static bool check_whole(const TensorSet *set, GError **error) {
  json_int_t version = number_at(set, VERSION_KEY);
  if (version < 1)
    return fail_with(error, "not a checkpoint");
  if (!check_format_version("checkpoint", version, CHECKPOINT_FORMAT_VERSION, error))
    return false;
  return number_at(set, CHECKSUM_KEY) == checksum_of(set) ||
         fail_with(error, "the checkpoint is damaged: its checksum does not match");
}

static bool check_same_run(const TensorSet *set, const json_t *run, GError **error) {
  static const struct {
    const char *key, *difference;
    bool is_short;
  } PARTS[] = {{"sources", "another text of the .nsm file, or of one that it imports", false},
               {"constants", "other constants", true},
               {"seed", "another --seed", true},
               {"minutes", "another --minutes, or none", true},
               {"data", "other data", false}};
  g_autoptr(JsonValue) stored = tensors_entry(set, RUN_KEY);
  for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++) {
    const json_t *theirs = json_object_get(stored, PARTS[i].key);
    const json_t *ours = json_object_get(run, PARTS[i].key);
    if (theirs == ours || json_equal(theirs, ours))
      continue;
    g_autoptr(GString) value = json_to_text(PARTS[i].is_short ? theirs : NULL, JSON_ENCODE_ANY);
    return fail_with(error, "the run began with %s%s%s; restore that, or begin again in another folder",
                     PARTS[i].difference, value->len ? ": " : "", value->str);
  }
  return true;
}

static bool read_position(const TensorSet *set, const TrainingPlan *plan, Snapshot *snapshot,
                          GError **error) {
  g_autoptr(JsonValue) entry = tensors_entry(set, POSITION_KEY);
  int stage = -1;
  json_int_t step = -1, steps = 0, log_bytes = 0;
  double seconds = 0;
  if (json_unpack(entry, "{s:i, s:I, s?I, s?F, s?I}", "stage", &stage, "step", &step, "steps", &steps,
                  "seconds", &seconds, "log_bytes", &log_bytes) != 0 ||
      stage < 0 || step < 0 || steps < 0 || steps >= CLOCK_LIMIT || seconds < 0 || log_bytes < 0)
    return fail_with(error, "the checkpoint is damaged: `" POSITION_KEY "` is missing or invalid");
  if (stage > plan->stage_count || step >= (stage == plan->stage_count ? 1
                                            : steps                    ? steps
                                                                       : plan->stages[stage].steps))
    return fail_with(error, "the checkpoint lies beyond the end of the training");
  *snapshot = (Snapshot){{stage, step}, NULL, steps, seconds, log_bytes};
  return true;
}

bool checkpoint_read(const char *path, const json_t *run, const TrainingPlan *plan, Snapshot *snapshot,
                     char **device, GError **error) {
  g_autoptr(TensorSet) set = safetensors_read(path, error);
  if (!set)
    return false;
  if (!check_whole(set, error) || !check_same_run(set, run, error) ||
      !read_position(set, plan, snapshot, error)) {
    g_prefix_error(error, "%s: ", path);
    return false;
  }
  g_autoptr(JsonValue) entry = tensors_entry(set, DEVICE_KEY);
  *device = g_strdup(json_string_value(entry));
  snapshot->tensors = g_steal_pointer(&set);
  return true;
}
