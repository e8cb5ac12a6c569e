// AROMA, DINO and CORAL, interpreted: their sizes, their padding, and the state that they keep.
#include "compiler/interpret/interpret.h"
#include "tests/support/modules.h"
#include "tests/support/oracle.h"

#include <math.h>

// The graph of the `forward` in a text that may use the whole of these models' library.
G_GNUC_PRINTF(2, 3) static Graph *entry(EntryMode mode, const char *format, ...) {
  g_autoptr(GString) text =
      g_string_new("import aroma, coral, deeponet, dino, dit, neural_ode, points, schedules\n");
  va_list arguments;
  va_start(arguments, format);
  g_string_append_vprintf(text, format, arguments);
  va_end(arguments);
  GError *error = NULL;
  g_autoptr(Module) module = open_source(text->str, NULL, &error);
  assert_no_error(error);
  Graph *graph = module_entry(module, NULL, NULL, 0, mode, &error);
  assert_no_error(error);
  return graph;
}

static int number_of(const Graph *graph, const char *name) {
  const Variable *variable = graph_variable(graph, name);
  assert_non_null(variable);
  return (int)(variable - graph->variables.items);
}

static int64_t parameters_under(const Graph *graph, const char *prefix) {
  int64_t count = 0;
  for (int i = 0; i < graph->variables.count; i++)
    if (g_str_has_prefix(graph->variables.items[i].name, prefix))
      count += shape_count(graph->variables.items[i].shape);
  return count;
}

#define NAVIER_STOKES "self_layers = 3, inr_width = 64"

static void sizes_are_the_published_ones(void **state G_GNUC_UNUSED) {
  const char *vae = "net.decode(net.encode(u, x), x)", *step = "net(zeros([1, 32, 8]))";
  const char *dino = "net.decode(net.dynamics(zeros([1, 100])), x)";
  const char *coral = "net.dynamics(net.encode(u, x))";
  const struct {
    const char *net, *call;
    int dimensions;
    const char *prefix;
    int64_t count;
  } cases[] = {
      {"AromaVAE(1)", vae, 1, "param.", 467969},
      {"AromaVAE(1, geometry = true, scales = [2, 3], " NAVIER_STOKES ")", vae, 2, "param.", 622881},
      {"AromaVAE(1, form = \"paper\")", vae, 1, "param.", 532370},
      {"AromaVAE(1, form = \"paper\", scales = [2, 2, 3], " NAVIER_STOKES ")", vae, 2, "param.", 509394},
      {"Refiner(DiT())", step, 1, "param.", 1280136},
      {"Regressor(DiT())", step, 1, "param.", 801416},
      {"DINO(1)", dino, 2, "param.decoder.", 38465},
      {"DINO(1)", dino, 2, "param.dynamics.", 628327},
      {"CORAL(1)", coral, 2, "param.decoder.", 83073},
      {"CORAL(1)", coral, 2, "param.dynamics.", 657027},
      {"CORAL(1, code = 64)", coral, 1, "param.decoder.", 58369},
      {"CORAL(1, code = 64)", coral, 1, "param.dynamics.", 591427},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Graph) graph = entry(ENTRY_OUTPUTS, "model net = %s\nforward(u: [1, 5, 1], x: [1, 5, %d]) = %s",
                                   cases[i].net, cases[i].dimensions, cases[i].call);
    assert_int_equal(parameters_under(graph, cases[i].prefix), cases[i].count);
  }
}

#define SMALL_VAE                                                                                            \
  "width = 6, tokens = 3, latent = 2, heads = 2, head_width = 3, frequencies = 2, features = 3, "            \
  "inr_width = 8, inr_depth = 1"

// Sample 0 has three real points and sample 1 has five. `junk` fills the rest of their six.
static const char PADDED[] =
    "model net = %s\n"
    "fn error(u, x, mask = none) = sum(sample_errors(net.decode(%s, x), u, mask))\n"
    "forward(u: [2, 6, 2], x: [2, 6, 2], junk: [2, 6, 4]) {\n"
    "  mask = (iota(6) < stack([3, 5])[:, none])[..., none]\n"
    "  padded = error(select(mask, u, 9 * junk[..., :2]), select(mask, x, junk[..., 2:]), mask)\n"
    "  return {padded = padded, loss = padded - error(u[:1, :3], x[:1, :3]) - error(u[1:, :5], x[1:, :5])}\n"
    "}\n";

static void assert_padding_is_ignored(const char *net, const char *encoding) {
  g_autoptr(Graph) graph = entry(ENTRY_OUTPUTS_AND_GRADIENTS, PADDED, net, encoding);
  g_autoptr(Arena) arena = arena_create();
  const double **given = random_variables(graph, 0, arena);
  const double **first = interpret_run(graph, given, arena);
  int junk = number_of(graph, "input.junk"), padded = number_of(graph, "output.padded");
  given[junk] = random_variables(graph, 1, arena)[junk];
  const double **second = interpret_run(graph, given, arena);

  assert_true(first[padded][0] > 0.1);
  for (int i = 0; i < graph->variables.count; i++)
    for (int64_t j = 0; first[i] && j < shape_count(graph->variables.items[i].shape); j++) {
      assert_true(first[i][j] == second[i][j]);
      if (i != padded)
        assert_close(graph->variables.items[i].name, first[i][j], 0);
    }
}

static void padding_changes_no_result_and_no_gradient(void **state G_GNUC_UNUSED) {
  const char *encoding = "net.encode(u, x, mask)";
  assert_padding_is_ignored("AromaVAE(2, " SMALL_VAE ")", encoding);
  assert_padding_is_ignored("AromaVAE(2, geometry = true, " SMALL_VAE ")", encoding);
  assert_padding_is_ignored("AromaVAE(2, form = \"paper\", " SMALL_VAE ")", encoding);
  assert_padding_is_ignored("CORAL(2, code = 3, width = 4, frequency = 1)", encoding);
  assert_padding_is_ignored("DINO(2, code = 3, width = 4)", "net.encode(u, x, mask, steps = 4)");
}

// Runs the graph, keeps its new state in `variables`, and gives its result.
static const double *run_step(const Graph *graph, const double **variables, Arena *arena) {
  const double **next = interpret_run(graph, variables, arena);
  for (int i = 0; i < graph->variables.count; i++)
    if (next[i])
      variables[i] = next[i];
  return next[number_of(graph, OUTPUT_PREDICTION)];
}

static void each_code_has_an_adam_of_its_own(void **state G_GNUC_UNUSED) {
  enum { ROWS = 4, BATCH = 3 };
  g_autoptr(Graph) graph =
      entry(ENTRY_OUTPUTS, "model table = CodeTable()\n"
                           "forward(index: [3], target: [3, 1]) =\n"
                           "  table(fn(z) => sum((z - target) ^ 2), index, 4, [1], rate = 0.1)[1]");
  const double batches[][BATCH] = {{0, 1, 0}, {2, 2, 2}, {1, 0, 2}, {3, 1, 1}}, target[BATCH] = {1, -2, 0.5};
  double code[ROWS] = {0}, average[ROWS] = {0}, power[ROWS] = {0}, steps[ROWS] = {0};
  g_autoptr(Arena) arena = arena_create();
  const double **variables = ARENA_NEW(arena, const double *, graph->variables.count);
  variables[number_of(graph, "input.target")] = target;
  for (size_t step = 0; step < G_N_ELEMENTS(batches); step++) {
    const double *index = variables[number_of(graph, "input.index")] = batches[step];
    const double *drawn = run_step(graph, variables, arena);
    for (int row = 0; row < ROWS; row++) {
      double gradient = 0;
      for (int i = 0; i < BATCH; i++)
        gradient += index[i] == row ? 2 * (code[row] - target[i]) : 0;
      if (gradient != 0) {
        steps[row]++;
        average[row] = 0.9 * average[row] + 0.1 * gradient;
        power[row] = 0.999 * power[row] + 0.001 * gradient * gradient;
        code[row] -= 0.1 * average[row] / (1 - pow(0.9, steps[row])) /
                     (sqrt(power[row] / (1 - pow(0.999, steps[row]))) + 1e-8);
      }
      assert_close("a code", variables[number_of(graph, "state.codes")][row], code[row]);
    }
    for (int i = 0; i < BATCH; i++)
      assert_close("a drawn code", drawn[i], code[(int)index[i]]);
  }
}

// At rate 1, Adam goes from 0 to 1, and on to 2 if the slope has not changed.
static void fitting_keeps_each_samples_best_code(void **state G_GNUC_UNUSED) {
  g_autoptr(Graph) graph = entry(
      ENTRY_OUTPUTS, "forward() = fit_codes(fn(z) => abs(z[:, 0] - stack([0.1, 1.01, 9])), [3, 1], 2, 1)");
  g_autoptr(Arena) arena = arena_create();
  const double *codes = new_value(graph, OUTPUT_PREDICTION, NULL, arena), wanted[] = {0, 1, 2};
  for (int i = 0; i < 3; i++)
    assert_true(fabs(codes[i] - wanted[i]) < 1e-6);
}

static void the_rate_falls_on_a_plateau(void **state G_GNUC_UNUSED) {
  g_autoptr(Graph) graph =
      entry(ENTRY_OUTPUTS, "model rate = Plateau(8, factor = 0.5, patience = 1, threshold = 0.1, low = 3)\n"
                           "forward(loss: []) = rate(loss, epoch_steps = 2)");
  const double losses[] = {10, 8, 7.5, 7.3, 7, 6.9, 6.8, 6.8}, rates[] = {8, 8, 8, 8, 4, 4, 4, 3};
  g_autoptr(Arena) arena = arena_create();
  const double **variables = ARENA_NEW(arena, const double *, graph->variables.count);
  for (size_t step = 0; step < 2 * G_N_ELEMENTS(losses); step++) {
    double clock = (double)step, loss = losses[step / 2] + (step % 2 ? -1 : 1);
    variables[number_of(graph, CLOCK_STEP)] = &clock;
    variables[number_of(graph, "input.loss")] = &loss;
    assert_close("the rate", *run_step(graph, variables, arena), rates[step / 2]);
  }
}

static double value_of(const char *expression) {
  g_autoptr(Graph) graph = entry(ENTRY_OUTPUTS, "forward() = %s", expression);
  g_autoptr(Arena) arena = arena_create();
  return *new_value(graph, OUTPUT_PREDICTION, NULL, arena);
}

static void the_ode_is_stepped_and_forced_as_specified(void **state G_GNUC_UNUSED) {
  // The slopes of dz/dt = z^2 from 1/2. The classical rule gives other numbers.
  double k1 = 0.25, k2 = pow(0.5 + k1 / 3, 2), k3 = pow(0.5 - k1 / 3 + k2, 2),
         k4 = pow(0.5 + k1 - k2 + k3, 2);
  assert_close("a step", value_of("runge_kutta(square, stack([0.5]))"), 0.5 + (k1 + 3 * (k2 + k3) + k4) / 8);
  // Doubling turns the codes 1, 3, 7 into 1, 2, 4 on its own, and into 1, 2, 6 when it is forced.
  assert_close("free", value_of("scheduled_sampling(fn(z) => 2 * z, stack([1, 3, 7])[none], 0)"), 10.0 / 3);
  assert_close("forced", value_of("scheduled_sampling(fn(z) => 2 * z, stack([1, 3, 7])[none], 1)"), 2.0 / 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sizes_are_the_published_ones),
      cmocka_unit_test(padding_changes_no_result_and_no_gradient),
      cmocka_unit_test(each_code_has_an_adam_of_its_own),
      cmocka_unit_test(fitting_keeps_each_samples_best_code),
      cmocka_unit_test(the_rate_falls_on_a_plateau),
      cmocka_unit_test(the_ode_is_stepped_and_forced_as_specified),
  };
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
