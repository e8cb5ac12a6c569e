// Whole models through the commands, with --device cuda.
#include "runtime/files/json.h"
#include "runtime/files/safetensors.h"
#include "tests/cuda/doubles/select.h"
#include "tests/devices/scratch.h"

#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

static G_GNUC_PRINTF(2, 3) void nsmc(const char *folder, const char *format, ...) {
  va_list values;
  va_start(values, format);
  g_autofree char *arguments = g_strdup_vprintf(format, values);
  va_end(values);
  g_autofree char *self = g_file_read_link("/proc/self/exe", NULL), *tests = g_path_get_dirname(self);
  g_autofree char *command = g_strdup_printf("'%s/../nsmc' %s", tests, arguments), *out = NULL,
                  *messages = NULL;
  g_auto(GStrv) words = NULL;
  int status = 0;
  assert_true(g_shell_parse_argv(command, NULL, &words, NULL));
  assert_true(g_spawn_sync(folder, words, NULL, G_SPAWN_DEFAULT, NULL, NULL, &out, &messages, &status, NULL));
  if (status != 0 || strstr(messages, "emulated GPU:"))
    fail_msg("nsmc %s:\n%s", arguments, messages);
}

static TensorSet *read_tensors(const char *folder, const char *name) {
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

// The relative L2 error of the worst tensor with that prefix. Some gradients are zero in exact arithmetic, so
// none is taken to be smaller than a thousandth of all of them together.
static double worst_error(const TensorSet *wanted, const TensorSet *got, const char *prefix) {
  const HostTensor *first = wanted->tensors.items, *end = first + wanted->tensors.count;
  double all = 0, worst = 0;
  for (const HostTensor *tensor = first; tensor < end; tensor++)
    all += g_str_has_prefix(tensor->name, prefix) ? squared_distance(tensor, NULL) : 0;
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

static void assert_within(const TensorSet *wanted, const TensorSet *got, const char *prefix,
                          double tolerance) {
  double error = worst_error(wanted, got, prefix);
  if (error > tolerance)
    fail_msg("one of %s* is off by %g", prefix, error);
}

static void ditto_equals_the_code_of_its_authors(void **state) {
  g_autofree char *path = reference_path("golden/ditto_1d.safetensors");
  g_autoptr(TensorSet) golden = safetensors_read(path, NULL);
  assert_non_null(golden);
  g_autoptr(GString) defines = g_string_new(NULL);
  const char *constants[] = {"dim", "mults", "out_channels", "groups", "heads", "head_dim", "mid_head_dim"};
  for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
    g_string_append_printf(defines, " -D %s=%s", constants[i],
                           json_string_value(json_object_get(golden->metadata, constants[i])));
  nsmc(*state, "call '%s/tests/parity/ditto_1d.nsm' --device cuda --tensors '%s' --grad -o parity%s",
       NSM_SOURCE_DIR, path, defines->str);
  g_autoptr(TensorSet) results = read_tensors(*state, "parity");
  assert_within(golden, results, OUTPUT_PREFIX, 2e-4);
  assert_within(golden, results, GRADIENT_PREFIX, 2e-4);
}

// Dropout and a schedule make each step depend on the clock, which a graph must not have frozen. Adam is left
// out: it divides by a gradient's size, and so blows up the rounding errors of one that is nearly zero.
static const char MODEL[] =
    "import nn, losses, optimizers, schedules\n"
    "const steps = 5\n"
    "block Net(width) {\n"
    "  lift = Conv(width, 3, periodic = true)\n"
    "  norm = LayerNorm()\n"
    "  hidden = Linear(width)\n"
    "  out = Linear(1)\n"
    "  forward(u: [batch, points, 1], t: [batch]) {\n"
    "    h = lift(u) * reshape(1 + t, [batch, 1, 1])\n"
    "    return u + out(h + gelu(hidden(norm(h))) * (random(shape(h)) < 0.75))\n"
    "  }\n"
    "}\n"
    "data runs = generate(\"burgers\", nu = 0.05, points = 32, frames = 6, trajectories = 20)\n"
    "model net = Net(24)\n"
    "predict(u0, t) = net((u0 - runs.mean) / runs.std, t / runs.duration)\n"
    "train(batch = 6, steps = steps) {\n"
    "  sample u0, t, u from runs.pairs()\n"
    "  minimize mse(predict(u0, t), u) with sgd(cosine(0.05), momentum = 0.9)\n"
    "}\n";

static TensorSet *train(const char *folder, const char *options, const char *order) {
  pretend("ORDER", order);
  nsmc(folder, "train net.nsm -o net --force %s", options);
  pretend("ORDER", NULL);
  return read_tensors(folder, "net/model.safetensors");
}

static void training_follows_the_cpu_and_repeats(void **state) {
  const double tolerance = 1e-4;
  write_file(*state, "net.nsm", MODEL);
  g_autoptr(TensorSet) cpu = train(*state, "--device cpu", NULL);
  g_autoptr(TensorSet) unfinished = train(*state, "--device cpu -D steps=4", NULL);
  assert_true(worst_error(cpu, unfinished, PARAMETER_PREFIX) > 10 * tolerance);

  g_autoptr(TensorSet) shuffled = train(*state, "--device cuda", "3");
  assert_within(cpu, shuffled, PARAMETER_PREFIX, tolerance);
  g_autoptr(TensorSet) reversed = train(*state, "--device cuda", "reversed");
  assert_within(shuffled, reversed, PARAMETER_PREFIX, 0);
}

int main(void) {
  if (!select_gpu())
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(ditto_equals_the_code_of_its_authors, make_scratch, remove_scratch),
      cmocka_unit_test_setup_teardown(training_follows_the_cpu_and_repeats, make_scratch, remove_scratch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
