#include "runtime/files/safetensors.h"

#include "runtime/files/output.h"
#include "tests/support/test.h"

#include <glib/gstdio.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static int set_up(void **state) {
  return close(g_file_open_tmp("nsm-XXXXXX.safetensors", (char **)state, NULL));
}

static int tear_down(void **state) {
  g_unlink(*state);
  g_free(*state);
  return 0;
}

// The header is JSON with single quotes.
static TensorSet *read_made_up(const char *path, const char *header, const void *bytes, size_t size,
                               GError **error) {
  uint64_t length = strlen(header);
  g_autoptr(GString) file = g_string_new(header);
  g_strdelimit(file->str, "'", '"');
  g_string_prepend_len(file, (const char *)&length, sizeof length);
  g_string_append_len(file, bytes, (gssize)size);
  g_file_set_contents(path, file->str, (gssize)file->len, NULL);
  return safetensors_read(path, error);
}

static void reads_back_what_was_written_and_no_part_of_it(void **state) {
  g_autoptr(TensorSet) written = tensors_create();
  memcpy(tensors_add(written, "größe", SHAPE(1, 3)), (float[]){1, -2, 1e-40F}, sizeof(float[3]));
  *tensors_add(written, "scalar", SCALAR_SHAPE) = 7;
  json_object_set_new(written->metadata, "note", json_string("\"ν\"\n"));
  assert_true(safetensors_write(written, *state, NULL));

  g_autoptr(TensorSet) read = safetensors_read(*state, NULL);
  assert_true(json_equal(read->metadata, written->metadata));
  assert_true(shape_equal(tensors_find(read, "größe")->shape, SHAPE(1, 3)));
  assert_memory_equal(tensors_find(read, "größe")->values, written->tensors.items[0].values,
                      sizeof(float[3]));
  assert_true(tensors_find(read, "scalar")->shape.rank == 0 && *tensors_find(read, "scalar")->values == 7);

  GStatBuf file;
  assert_int_equal(g_stat(*state, &file), 0);
  for (off_t size = file.st_size - 1; size >= 0; size--) {
    GError *error = NULL;
    assert_int_equal(truncate(*state, size), 0);
    assert_null(safetensors_read(*state, &error));
    assert_error_says(&error, size > 8 ? "truncated" : "not a safetensors file");
  }
}

static void converts_each_number_type(void **state) {
  const struct {
    const char *type;
    const void *bytes;
    size_t size;
    float first, second;
  } cases[] = {
      {"F64", (double[]){0.1, -3}, 16, 0.1F, -3},
      {"F16", (uint16_t[]){0xc100, 0x0001}, 4, -2.5F, 0x1p-24F},
      {"F16", (uint16_t[]){0x7bff, 0xfc00}, 4, 65504, -INFINITY},
      {"BF16", (uint16_t[]){0x3fc0, 0xc2f7}, 4, 1.5F, -123.5F},
      {"I64", (int64_t[]){-5, 1LL << 40}, 16, -5, 0x1p40F},
      {"I16", (int16_t[]){-300, 200}, 4, -300, 200},
      {"U8", (uint8_t[]){255, 1}, 2, 255, 1},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *header = g_strdup_printf("{'a':{'dtype':'%s','shape':[2],'data_offsets':[0,%zu]}}",
                                              cases[i].type, cases[i].size);
    g_autoptr(TensorSet) set = read_made_up(*state, header, cases[i].bytes, cases[i].size, NULL);
    const float *values = tensors_find(set, "a")->values;
    assert_true(values[0] == cases[i].first && values[1] == cases[i].second);
  }
}

#define ENTRY(name, shape, offsets) "'" name "':{'dtype':'F32','shape':" shape ",'data_offsets':" offsets "}"

static void refuses_inconsistent_headers(void **state) {
  const char *cases[][2] = {
      {"{" ENTRY("a", "[3]", "[0,8]") "}", "do not match its shape"},
      {"{" ENTRY("a", "[2]", "[-4,4]") "}", "do not match its shape"},
      {"{" ENTRY("a", "[1]", "[4,8]") "}", "follows a gap"},
      {"{" ENTRY("a", "[2]", "[0,8]") "," ENTRY("b", "[1]", "[4,8]") "}", "`b` overlaps"},
      {"{" ENTRY("a", "[1]", "[0,4]") "," ENTRY("a", "[1]", "[4,8]") "}", "duplicate"},
      {"{" ENTRY("a", "[1]", "[0,4]") "}", "4 bytes follow"},
      {"{" ENTRY("a", "[-1,-2]", "[0,8]") "}", "invalid, empty or too large"},
      {"{" ENTRY("a", "[4294967296,4294967296]", "[0,0]") "}", "too large"},
      {"{" ENTRY("a", "[2]", "[0]") "}", "lacks a valid"},
      {"{'a':{'dtype':'C64','shape':[1],'data_offsets':[0,8]}}", "the type C64"},
      {"{'a':", "the header is damaged"},
      {"[]", "not a safetensors file"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    GError *error = NULL;
    assert_null(read_made_up(*state, cases[i][0], (float[2]){0}, sizeof(float[2]), &error));
    assert_error_says(&error, cases[i][1]);
  }
}

static void an_output_may_not_be_an_input_by_any_name(void **state) {
  const char *path = *state;
  g_autofree char *alias = g_strconcat(path, ".link", NULL), *below = g_build_filename(path, "below", NULL);
  assert_true(output_check(alias, &path, 1, NULL));
  assert_int_equal(link(path, alias), 0);
  GError *error = NULL;
  output_check(alias, &path, 1, &error);
  g_unlink(alias);
  assert_error_says(&error, "would overwrite the input");
  assert_false(output_check(below, NULL, 0, &error));
  assert_error_says(&error, "cannot write");
}

#define WITH_FILE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_FILE(reads_back_what_was_written_and_no_part_of_it),
      WITH_FILE(converts_each_number_type),
      WITH_FILE(refuses_inconsistent_headers),
      WITH_FILE(an_output_may_not_be_an_input_by_any_name),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
