// The input is a model file or a checkpoint. Changes to its bytes alone would seldom leave a valid header, so
// most mutations change one value in the header, or in the JSON that a string of it holds.
#include "runtime/files/json.h"
#include "runtime/files/model_file.h"
#include "runtime/files/safetensors.h"
#include "runtime/training/checkpoint.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutation.h"

#include <string.h>
#include <zlib.h>

// A forger can compute a checksum, so the fuzzer may too: here every sum is 0, and the mutator says so.
uLong crc32_z(G_GNUC_UNUSED uLong crc, G_GNUC_UNUSED const Bytef *bytes, G_GNUC_UNUSED z_size_t count) {
  return 0;
}

static void match_tensors(const Graph *graph, const void *tensors) {
  g_autoptr(GError) error = NULL;
  bool complete = tensors_check_complete(tensors, PARAMETER_PREFIX, graph, &error) &&
                  tensors_check_complete(tensors, DATA_PREFIX, graph, &error);
  g_assert(complete == !error);
}

static void read_as_model(const char *path, size_t choice) {
  g_autoptr(GError) error = NULL;
  g_autoptr(ModelFile) model = model_file_read(path, &error);
  g_assert(!model != !error);
  if (!model)
    return;
  DataFacts facts = model->description.facts;
  facts.use = (DataUse){.history = model->description.protocol.history, .frames_at_once = 3};
  exercise_module(model->description.module, facts, choice, match_tensors, model->tensors);
}

// As a checkpoint of the run that it claims to be of.
static void read_as_checkpoint(const char *path, const TensorSet *set) {
  g_autoptr(JsonValue) run = tensors_entry(set, "nsm.run");
  g_autoptr(GError) error = NULL;
  g_autofree char *device = NULL;
  Snapshot snapshot = {0};
  TrainingPlan plan = {.stages = (PlannedStage[]){{.steps = 10}, {.steps = 10}}, .stage_count = 2};
  bool read = checkpoint_read(path, run, &plan, &snapshot, &device, &error);
  g_assert(read == !error);
  g_clear_pointer(&snapshot.tensors, tensors_destroy);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  const char *path = file_holding(bytes, size);
  g_autoptr(TensorSet) set = safetensors_read(path, NULL);
  if (set && json_object_get(set->metadata, "nsm.checkpoint_version"))
    read_as_checkpoint(path, set);
  else if (set)
    read_as_model(path, size);
  return 0;
}

// ---- Mutation. Each function gives a new reference, to stand in place of the value.

static json_t *mutated(json_t *value, GRand *random);

static bool one_in(GRand *random, int count) {
  return g_rand_int_range(random, 0, count) == 0;
}

static json_t *any_value(GRand *random) {
  static const char *const TEXTS[] = {"null", "true", "0.5", "1e300", "\"\"",  "\"F16\"", "\"I8\"",
                                      "[]",   "[1]",  "{}",  "[[2]]", "[2,2]", "[\"u\"]", "\"n,t,x\""};
  return one_in(random, 3)
             ? json_integer(awkward_number(random))
             : json_loads(TEXTS[g_rand_int_range(random, 0, G_N_ELEMENTS(TEXTS))], JSON_DECODE_ANY, NULL);
}

static json_t *mutated_string(const json_t *string, GRand *random) {
  g_autoptr(JsonValue) inner = json_loads(json_string_value(string), JSON_DECODE_ANY, NULL);
  g_autoptr(JsonValue) changed = inner ? mutated(inner, random) : NULL;
  g_autoptr(GString) text = changed ? json_to_text(changed, JSON_COMPACT | JSON_ENCODE_ANY)
                                    : g_string_new(json_string_value(string));
  if (!changed)
    mutate_text(text, random);
  g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)text->len);
  return json_string(valid);
}

static json_t *mutated_array(json_t *array, GRand *random) {
  size_t index = g_rand_int(random) % json_array_size(array);
  if (one_in(random, 10))
    json_array_remove(array, index);
  else if (one_in(random, 10))
    json_array_append_new(array, json_deep_copy(json_array_get(array, index)));
  else
    json_array_set_new(array, index, mutated(json_array_get(array, index), random));
  return json_incref(array);
}

// These lead to the stored source, behind which most of the code lies.
static const char *favoured_key(const json_t *object) {
  static const char *const KEYS[] = {"__metadata__", "nsm.module", "files", "text"};
  for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++)
    if (json_object_get(object, KEYS[i]))
      return KEYS[i];
  return NULL;
}

static json_t *mutated_object(json_t *object, GRand *random) {
  void *member = json_object_iter(object);
  for (size_t skipped = g_rand_int(random) % json_object_size(object); skipped > 0; skipped--)
    member = json_object_iter_next(object, member);
  const char *favoured = one_in(random, 3) ? NULL : favoured_key(object);
  g_autofree char *key = g_strdup(favoured ? favoured : json_object_iter_key(member));
  if (!favoured && one_in(random, 10))
    json_object_del(object, key);
  else
    json_object_set_new(object, key, mutated(json_object_get(object, key), random));
  return json_incref(object);
}

static json_t *mutated(json_t *value, GRand *random) {
  if (one_in(random, 30))
    return any_value(random);
  if (json_is_string(value))
    return mutated_string(value, random);
  if (json_array_size(value) > 0)
    return mutated_array(value, random);
  if (json_object_size(value) > 0)
    return mutated_object(value, random);
  return json_is_integer(value) ? json_integer(awkward_number(random)) : any_value(random);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  uint64_t length = 0;
  memcpy(&length, bytes, MIN(size, sizeof length));
  bool whole = size > sizeof length && length <= size - sizeof length;
  g_autoptr(JsonValue) header = whole ? json_loadb((char *)bytes + sizeof length, length, 0, NULL) : NULL;
  if (!header || one_in(random, 10))
    return LLVMFuzzerMutate(bytes, size, room);

  size_t start = sizeof length + length;
  if (start < size && one_in(random, 10))
    LLVMFuzzerMutate(bytes + start, size - start, size - start);
  json_object_set_new(json_object_get(header, "__metadata__"), "nsm.checksum", json_string("0"));
  g_autoptr(JsonValue) changed = mutated(header, random);
  g_autoptr(GString) file = json_to_text(changed, JSON_COMPACT | JSON_ENCODE_ANY);
  length = file->len;
  g_string_prepend_len(file, (const char *)&length, sizeof length);
  g_string_append_len(file, (const char *)bytes + start, (gssize)(size - start));
  return hand_back(file, bytes, room);
}
