// Whole models through the commands, with --device cuda.
#include "tests/cuda/doubles/select.h"
#include "tests/devices/scratch.h"
#include "tests/support/parity.h"

static void assert_within(const TensorSet *wanted, const TensorSet *got, const char *prefix,
                          double tolerance) {
  double error = worst_error(wanted, got, prefix);
  if (error > tolerance)
    fail_msg("one of %s* is off by %g", prefix, error);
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
  run_nsmc(folder, "train net.nsm -o net --force %s", options);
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
      cmocka_unit_test_setup_teardown(training_follows_the_cpu_and_repeats, make_scratch, remove_scratch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
