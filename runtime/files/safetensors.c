#include "runtime/files/safetensors.h"

#include "runtime/files/json.h"
#include "runtime/files/output.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

_Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "tensors are copied to and from files byte for byte");

#define METADATA_KEY "__metadata__"
enum { LENGTH_BYTES = sizeof(uint64_t) };

// ---- Number types

static float decode_f64(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return (float)value;
}

static float decode_f32(uint64_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static float decode_bf16(uint64_t bits) {
  return decode_f32(bits << 16);
}

static float decode_f16(uint64_t bits) {
  int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
  float size = exponent ? ldexpf((float)(1024 + fraction), exponent - 25) : ldexpf((float)fraction, -24);
  if (exponent == 31)
    size = fraction ? NAN : INFINITY;
  return bits >> 15 & 1 ? -size : size;
}

static float decode_signed(uint64_t bits) {
  return (float)(int64_t)bits;
}

static float decode_unsigned(uint64_t bits) {
  return (float)bits;
}

typedef struct {
  const char *name;
  int64_t bytes;
  float (*decode)(uint64_t bits);
} NumberType;

static const NumberType NUMBER_TYPES[] = {
    {"F64", 8, decode_f64},       {"F32", 4, decode_f32},      {"F16", 2, decode_f16},
    {"BF16", 2, decode_bf16},     {"I64", 8, decode_signed},   {"I32", 4, decode_signed},
    {"I16", 2, decode_signed},    {"I8", 1, decode_signed},    {"U64", 8, decode_unsigned},
    {"U32", 4, decode_unsigned},  {"U16", 2, decode_unsigned}, {"U8", 1, decode_unsigned},
    {"BOOL", 1, decode_unsigned},
};

static const NumberType *number_type_named(const char *name) {
  for (size_t i = 0; i < G_N_ELEMENTS(NUMBER_TYPES); i++)
    if (strcmp(NUMBER_TYPES[i].name, name) == 0)
      return &NUMBER_TYPES[i];
  return NULL;
}

static float decode(const NumberType *type, const char *bytes) {
  bool negative = type->decode == decode_signed && bytes[type->bytes - 1] & 0x80;
  uint64_t bits = negative ? UINT64_MAX : 0;
  memcpy(&bits, bytes, type->bytes);
  return type->decode(bits);
}

// ---- Reading

typedef struct {
  const char *name;
  const NumberType *type;
  Shape shape;
  json_int_t begin, end; // in the bytes after the header
} Entry;

static bool parse_shape(const json_t *sizes, Shape *shape) {
  if (!json_is_array(sizes) || json_array_size(sizes) > MAX_RANK)
    return false;
  shape->rank = (int)json_array_size(sizes);
  for (int axis = 0; axis < shape->rank; axis++) {
    shape->size[axis] = json_integer_value(json_array_get(sizes, axis));
    if (shape->size[axis] < 1)
      return false;
  }
  return shape_count(*shape) <= MAX_ELEMENTS;
}

static bool parse_entry(json_t *description, Entry *entry, GError **error) {
  const char *type;
  json_t *sizes;
  if (json_unpack(description, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &sizes, "data_offsets",
                  &entry->begin, &entry->end) != 0)
    return fail_with(error, "`%s` lacks a valid dtype, shape or data_offsets", entry->name);
  entry->type = number_type_named(type);
  if (!entry->type)
    return fail_with(error, "`%s` has the type %s, which cannot be read", entry->name, type);
  if (!parse_shape(sizes, &entry->shape))
    return fail_with(error, "the shape of `%s` is invalid, empty or too large", entry->name);
  if (entry->begin < 0 || entry->end < entry->begin ||
      entry->end - entry->begin != shape_count(entry->shape) * entry->type->bytes)
    return fail_with(error, "the offsets of `%s` do not match its shape and type", entry->name);
  return true;
}

static int compare_begins(const void *a, const void *b) {
  const Entry *first = a, *second = b;
  return (first->begin > second->begin) - (first->begin < second->begin);
}

static bool read_entries(TensorSet *set, GArray *entries, const char *bytes, int64_t size, GError **error) {
  g_array_sort(entries, compare_begins);
  int64_t position = 0;
  for (guint i = 0; i < entries->len; i++) {
    const Entry *entry = &g_array_index(entries, Entry, i);
    if (entry->begin != position)
      return fail_with(error, "`%s` overlaps another tensor or follows a gap", entry->name);
    if (entry->end > size)
      return fail_with(error, "the file is truncated: it ends inside `%s`", entry->name);
    float *values = tensors_add(set, entry->name, entry->shape);
    for (; position < entry->end; position += entry->type->bytes)
      *values++ = decode(entry->type, bytes + position);
  }
  return position == size || fail_with(error, "%" PRId64 " bytes follow the last tensor", size - position);
}

static json_t *parse_header(const char *bytes, size_t size, uint64_t *length, GError **error) {
  if (size <= LENGTH_BYTES || bytes[LENGTH_BYTES] != '{') {
    fail_with(error, "not a safetensors file");
    return NULL;
  }
  memcpy(length, bytes, LENGTH_BYTES);
  if (*length > size - LENGTH_BYTES) {
    fail_with(error, "the file is truncated: it ends inside its header");
    return NULL;
  }
  json_error_t fault;
  json_t *header = json_loadb(bytes + LENGTH_BYTES, *length, JSON_REJECT_DUPLICATES, &fault);
  if (!header)
    fail_with(error, "the header is damaged: %s", fault.text);
  return header;
}

static bool parse_file(TensorSet *set, const char *bytes, size_t size, GError **error) {
  uint64_t length = 0;
  g_autoptr(JsonValue) header = parse_header(bytes, size, &length, error);
  if (!header)
    return false;
  json_object_update(set->metadata, json_object_get(header, METADATA_KEY));
  json_object_del(header, METADATA_KEY);

  g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Entry));
  const char *name;
  json_t *description;
  json_object_foreach(header, name, description) {
    Entry entry = {.name = name};
    if (!parse_entry(description, &entry, error))
      return false;
    g_array_append_val(entries, entry);
  }
  size_t start = LENGTH_BYTES + length;
  return read_entries(set, entries, bytes + start, (int64_t)(size - start), error);
}

static bool read_file(TensorSet *set, const char *path, GError **error) {
  if (access(path, R_OK) != 0)
    return fail_with(error, "cannot open the file: %s", g_strerror(errno));
  if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
    return fail_with(error, "not a safetensors file");
  g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
  return file && parse_file(set, g_mapped_file_get_contents(file), g_mapped_file_get_length(file), error);
}

TensorSet *safetensors_read(const char *path, GError **error) {
  g_autoptr(TensorSet) set = tensors_create();
  if (read_file(set, path, error))
    return g_steal_pointer(&set);
  g_prefix_error(error, "%s: ", path);
  return NULL;
}

bool check_format_version(const char *kind, json_int_t version, int latest, GError **error) {
  return version <= latest || fail_with(error,
                                        "the %s has format version %" JSON_INTEGER_FORMAT
                                        ", and nsmc " NSM_VERSION " reads up to version %d; use a newer nsmc",
                                        kind, version, latest);
}

// ---- Writing

static int64_t tensor_bytes(const HostTensor *tensor) {
  return shape_count(tensor->shape) * (int64_t)sizeof(float);
}

static GString *format_header(const TensorSet *set) {
  g_autoptr(JsonValue) header = json_pack("{s:O}", METADATA_KEY, set->metadata);
  json_int_t position = 0;
  for (int i = 0; i < set->tensors.count; i++) {
    const HostTensor *tensor = &set->tensors.items[i];
    json_int_t end = position + tensor_bytes(tensor);
    json_object_set_new(header, tensor->name,
                        json_pack("{s:s, s:o, s:[II]}", "dtype", "F32", "shape", shape_to_json(tensor->shape),
                                  "data_offsets", position, end));
    position = end;
  }
  GString *text = json_to_text(header, JSON_COMPACT);
  // Readers that map the file want the tensors aligned.
  while (text->len % LENGTH_BYTES)
    g_string_append_c(text, ' ');
  return text;
}

bool safetensors_write(const TensorSet *set, const char *path, GError **error) {
  g_autoptr(GString) file = format_header(set);
  uint64_t length = file->len;
  g_string_prepend_len(file, (const char *)&length, LENGTH_BYTES);
  for (int i = 0; i < set->tensors.count; i++)
    g_string_append_len(file, (const char *)set->tensors.items[i].values,
                        tensor_bytes(&set->tensors.items[i]));
  return output_write(path, file->str, file->len, error);
}
