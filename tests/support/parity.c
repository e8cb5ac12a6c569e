#include "tests/support/parity.h"

#include <math.h>
#include <string.h>

static const double PARITY_TOLERANCE = 2e-4;

void run_nsmc(const char *folder, const char *format, ...) {
  va_list values;
  va_start(values, format);
  g_autofree char *arguments = g_strdup_vprintf(format, values);
  va_end(values);
  g_autofree char *self = g_file_read_link("/proc/self/exe", NULL), *tests = g_path_get_dirname(self);
  g_autofree char *command = g_strdup_printf("'%s/../nsmc' %s", tests, arguments);
  g_autofree char *out = NULL, *messages = NULL;
  g_auto(GStrv) words = NULL;
  int status = 0;
  assert_true(g_shell_parse_argv(command, NULL, &words, NULL));
  assert_true(g_spawn_sync(folder, words, NULL, G_SPAWN_DEFAULT, NULL, NULL, &out, &messages, &status, NULL));
  if (status != 0 || strstr(messages, "emulated GPU:"))
    fail_msg("nsmc %s:\n%s", arguments, messages);
}

TensorSet *read_tensors(const char *folder, const char *name) {
  g_autoptr(GError) error = NULL;
  g_autofree char *path = g_build_filename(folder, name, NULL);
  TensorSet *tensors = safetensors_read(path, &error);
  assert_no_error(error);
  return tensors;
}

static double squared_distance(const HostTensor *tensor, const HostTensor *origin) {
  double sum = 0;
  for (int64_t i = 0; i < shape_count(tensor->shape); i++)
    sum += pow(tensor->values[i] - (origin ? (double)origin->values[i] : 0), 2);
  return sum;
}

static double squared_size(const TensorSet *set, const char *prefix) {
  double sum = 0;
  for (int i = 0; i < set->tensors.count; i++)
    if (g_str_has_prefix(set->tensors.items[i].name, prefix))
      sum += squared_distance(&set->tensors.items[i], NULL);
  return sum;
}

double worst_error(const TensorSet *wanted, const TensorSet *got, const char *prefix) {
  const HostTensor *first = wanted->tensors.items, *end = first + wanted->tensors.count;
  double all = squared_size(wanted, prefix), worst = 0;
  assert_true(all > 0);
  double floor = strcmp(prefix, GRADIENT_PREFIX) == 0 ? 1e-6 * all : 0;
  for (const HostTensor *tensor = first; tensor < end; tensor++) {
    if (!g_str_has_prefix(tensor->name, prefix))
      continue;
    const HostTensor *other = tensors_find(got, tensor->name);
    assert_true(other && shape_count(other->shape) == shape_count(tensor->shape));
    double error = sqrt(squared_distance(other, tensor) / fmax(squared_distance(tensor, NULL), floor));
    worst = isnan(error) ? INFINITY : fmax(worst, error);
  }
  return worst;
}

static void append_defines(GString *options, const char *model_path, json_t *metadata) {
  g_autofree char *source = NULL;
  assert_true(g_file_get_contents(model_path, &source, NULL, NULL));
  const char *name;
  json_t *value;
  json_object_foreach(metadata, name, value) {
    g_autofree char *declaration = g_strdup_printf("\nconst %s =", name);
    if (strstr(source, declaration))
      g_string_append_printf(options, " -D '%s=%s'", name, json_string_value(value));
  }
}

static void assert_equals_golden(const char *folder, const char *device, const char *model_path,
                                 const char *golden_path) {
  g_autoptr(TensorSet) golden = read_tensors("", golden_path);
  bool gradients = squared_size(golden, GRADIENT_PREFIX) > 0;
  g_autoptr(GString) options = g_string_new(gradients ? " --grad" : "");
  append_defines(options, model_path, golden->metadata);
  run_nsmc(folder, "call '%s' --device %s --tensors '%s' -o parity%s", model_path, device, golden_path,
           options->str);
  g_autoptr(TensorSet) results = read_tensors(folder, "parity");
  double output_error = worst_error(golden, results, OUTPUT_PREFIX);
  double gradient_error = gradients ? worst_error(golden, results, GRADIENT_PREFIX) : 0;
  if (fmax(output_error, gradient_error) > PARITY_TOLERANCE)
    fail_msg("%s: an output is off by %g, and a gradient by %g", model_path, output_error, gradient_error);
}

void assert_parity(const char *folder, const char *device) {
  g_autofree char *goldens = reference_path("golden"), *models = source_path("tests/parity");
  const char *pattern = g_getenv("NSM_TEST_MODELS");
  g_autoptr(GDir) sources = g_dir_open(models, 0, NULL);
  assert_non_null(sources);
  int compared = 0;
  for (const char *name; (name = g_dir_read_name(sources));) {
    g_autofree char *model_path = g_build_filename(models, name, NULL);
    g_autofree char *golden_path =
        g_strdup_printf("%s/%.*s.safetensors", goldens, (int)strcspn(name, "."), name);
    bool chosen = g_str_has_suffix(name, ".nsm") && (!pattern || g_pattern_match_simple(pattern, name));
    if (chosen && g_file_test(golden_path, G_FILE_TEST_EXISTS)) {
      assert_equals_golden(folder, device, model_path, golden_path);
      compared++;
    }
  }
  assert_true(compared > 0);
}
