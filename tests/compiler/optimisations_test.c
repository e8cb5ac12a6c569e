// Each optimisation applies where it should, and leaves outputs and gradients as the interpreter has them.
#include "tests/support/modules.h"
#include "tests/support/oracle.h"

// A cache this small makes fields large that the interpreter can still afford.
static const EngineOptions SMALL_CPU = {DEVICE_CPU, .threads = 2, .lanes = 8, .cache_bytes = 32 << 10};

static Graph *gradients_of(const char *source) {
  return forward_graph(source, ENTRY_OUTPUTS_AND_GRADIENTS);
}

static Program *program_for(const Graph *graph, SwitchOff switched_off) {
  CompileOptions options = engine_compile_options(&SMALL_CPU);
  options.switched_off = switched_off;
  return compile(graph, &options);
}

static void assert_saves_arithmetic(const char *source, SwitchOff optimisation, double share_left) {
  g_autoptr(Graph) graph = gradients_of(source);
  g_autoptr(Program) with = program_for(graph, 0);
  g_autoptr(Program) without = program_for(graph, optimisation);
  assert_in_range(program_cost(with).flops, 1, (int64_t)(share_left * (double)program_cost(without).flops));
  assert_runs_as_interpreted(graph, &SMALL_CPU, 1e-4);
}

static void two_linear_layers_in_a_row_become_one(G_GNUC_UNUSED void **state) {
  assert_saves_arithmetic("import nn\nmodel a = Linear(96, bias = false)\nmodel b = Linear(12)\n"
                          "forward(x: [3, 333, 10]) = {loss = sum(square(b(a(x))))}",
                          SWITCH_OFF_REGROUPING, 0.3);
}

static void three_wide_convolutions_take_fewer_products(G_GNUC_UNUSED void **state) {
  const char *fields[] = {"3, 127, 48", "2, 9, 30, 32", "1, 4, 5, 16, 24"};
  for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
    g_autofree char *source =
        g_strdup_printf("import nn\nmodel a = Conv(32, 3)\nmodel b = Conv(24, 3, periodic = true)\n"
                        "forward(x: [%s]) = {loss = sum(square(b(tanh(a(x / 16)))))}",
                        fields[i]);
    assert_saves_arithmetic(source, SWITCH_OFF_WINOGRAD, 0.8);
  }
}

// One sample has its bands shared among the workers; each of several has them in turn.
static void a_large_field_goes_through_its_layers_in_bands(G_GNUC_UNUSED void **state) {
  for (int batch = 1; batch <= 2; batch++) {
    g_autofree char *source = g_strdup_printf("import nn\nmodel net = Mlp(64)\nforward(x: [%d, 2048, 8]) = "
                                              "{loss = sum(square(net(normalize(x))))}",
                                              batch);
    g_autoptr(Graph) graph = gradients_of(source);
    g_autoptr(Program) banded = program_for(graph, SWITCH_OFF_RECOMPUTING);
    g_autoptr(Program) whole = program_for(graph, SWITCH_OFF_CHAINING);
    assert_in_range(banded->arena_floats, 1, whole->arena_floats / 2);
    // Bands change where the values are, and hardly the work that a profile divides by its times.
    ProgramCost work = program_cost(whole);
    assert_in_range(program_cost(banded).flops, work.flops * 9 / 10, work.flops * 11 / 10);
    assert_in_range(program_cost(banded).bytes, work.bytes * 9 / 10, work.bytes * 3 / 2);
    assert_runs_as_interpreted(graph, &SMALL_CPU, 1e-4);
  }
}

// The shares of a softmax come from scores that are themselves short-lived; neither may be kept. The reversal
// ends each chain of bands, which would else span both passes.
static void cheap_activations_are_made_again(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph =
      gradients_of("import nn\nmodel a = Linear(64)\nmodel b = Linear(64)\nmodel c = Linear(64)\n"
                   "fn layer(f, x) = matmul(softmax(f(x - x[:, ::-1])), sin(reshape(iota(256), [64, 4])))\n"
                   "forward(x: [1, 4096, 4]) = {loss = sum(square(layer(c, layer(b, layer(a, x)))))}");
  g_autoptr(Program) recomputing = program_for(graph, 0);
  g_autoptr(Program) keeping = program_for(graph, SWITCH_OFF_RECOMPUTING);
  assert_in_range(recomputing->arena_floats, 1, keeping->arena_floats / 2);
  assert_runs_as_interpreted(graph, &SMALL_CPU, 1e-4);
}

static void attention_never_holds_all_its_scores(G_GNUC_UNUSED void **state) {
  enum { HEADS = 3, TOKENS = 8192, ROWS_FOR_EACH_THREAD = 112 };
  g_autoptr(Graph) graph = gradients_of("import nn\nmodel lift = Linear(48)\nmodel net = SelfAttention(3)\n"
                                        "forward(x: [1, 8192, 1]) = {loss = sum(square(net(lift(x))))}");
  for (int variant = 0; variant < 6; variant++) {
    int threads = (int[]){1, 16, 64}[variant / 2];
    CompileOptions options =
        engine_compile_options(&(EngineOptions){DEVICE_CPU, threads, .lanes = 16, .cache_bytes = 1 << 20,
                                                variant % 2 ? PRECISION_BF16 : PRECISION_F32});
    g_autoptr(Program) program = compile_outline(graph, &options);
    assert_in_range(program->arena_floats, 1, (threads + 2L) * ROWS_FOR_EACH_THREAD * HEADS * TOKENS);
  }
}

static void rows_that_would_crowd_the_cache_keep_their_values(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph = gradients_of(
      "import nn\nmodel net = Mlp(256)\nforward(x: [2, 40, 128]) = {loss = sum(square(net(x / 8)))}");
  assert_runs_as_interpreted(graph, &(EngineOptions){DEVICE_CPU, .threads = 2}, 1e-4);
}

static void bf16_rounds_the_operands_of_products_and_no_more(G_GNUC_UNUSED void **state) {
  const char *sources[] = {
      "import nn\nmodel net = Mlp(132)\nforward(x: [2, 150, 144]) = {loss = sum(square(net(x / 16)))}",
      "import nn\nmodel net = Conv(48, 5)\nforward(x: [1, 70, 30]) = {loss = sum(square(net(x / 8)))}",
      "import nn\nmodel net = Conv(40, 3, stride = 2)\nforward(x: [2, 11, 12, 48]) = {loss = "
      "sum(square(net(x / 8)))}"};
  for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
    g_autoptr(Graph) graph = gradients_of(sources[i]);
    g_autoptr(GError) error = NULL;
    g_autoptr(Engine) engine =
        engine_create(&(EngineOptions){DEVICE_CPU, .lanes = 4 << i, .precision = PRECISION_BF16}, &error);
    assert_no_error(error);
    double worst;
    compare_with_interpreter(engine, &(Comparison){graph, graph, 1e-4, .tolerance_per_product = 0x1p-7},
                             &worst, &error);
    assert_no_error(error);
    assert_true(worst > 1e-4);
  }
}

static void an_outline_counts_what_the_program_does(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph =
      gradients_of("import nn\nmodel net = Mlp(64)\nforward(x: [2, 2048, 8]) = {loss = sum(square(net(x)))}");
  CompileOptions options = engine_compile_options(&SMALL_CPU);
  g_autoptr(Program) program = compile(graph, &options);
  g_autoptr(Program) outline = compile_outline(graph, &options);
  ProgramCost whole = program_cost(program), outlined = program_cost(outline);
  assert_memory_equal(&outlined, &whole, sizeof whole);
  assert_int_equal(outline->arena_floats, program->arena_floats);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(two_linear_layers_in_a_row_become_one),
      cmocka_unit_test(three_wide_convolutions_take_fewer_products),
      cmocka_unit_test(a_large_field_goes_through_its_layers_in_bands),
      cmocka_unit_test(cheap_activations_are_made_again),
      cmocka_unit_test(attention_never_holds_all_its_scores),
      cmocka_unit_test(rows_that_would_crowd_the_cache_keep_their_values),
      cmocka_unit_test(bf16_rounds_the_operands_of_products_and_no_more),
      cmocka_unit_test(an_outline_counts_what_the_program_does),
  };
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
