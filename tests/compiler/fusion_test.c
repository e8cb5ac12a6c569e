// Fusion, tested by counting launches and bytes.
#include "runtime/device/cuda/cuda_device.h"
#include "tests/support/examples.h"
#include "tests/support/modules.h"
#include "tests/support/oracle.h"
#include "tests/support/transformer.h"

static const Target AVX2 = {DIALECT_C, .lanes = 8, .registers = 16, .workers = 2, .cache_bytes = 512 << 10};

typedef struct {
  ProgramCost cost;
  int64_t arena_floats, library_products;
} Counts;

static Counts count(const Graph *graph, Target target, SwitchOff switched_off) {
  g_autoptr(Program) program = compile(graph, &(CompileOptions){target, switched_off});
  Counts counts = {program_cost(program), program->arena_floats, 0};
  for (int p = 0; p < program->phases.count; p++)
    for (int i = 0; i < program->phases.items[p].launch_count; i++)
      counts.library_products += program->phases.items[p].launches[i].product != NULL;
  return counts;
}

static Counts count_forward(const char *source, Target target) {
  g_autoptr(Graph) graph = forward_graph(source, ENTRY_OUTPUTS);
  return count(graph, target, 0);
}

static void a_layer_is_one_kernel(G_GNUC_UNUSED void **state) {
  const char *linear = "import nn\nmodel net = Linear(48)\nforward(x: [1, 50, 48]) = x + gelu(net(x))";
  assert_int_equal(count_forward(linear, AVX2).cost.launches, 1);
  assert_int_equal(count_forward(linear, CUDA_TARGET).cost.launches, 1);
  const char *rows = "forward(x: [512, 128]) = softmax(normalize(x))";
  assert_int_equal(count_forward(rows, CUDA_TARGET).cost.launches, 1);
  assert_int_equal(count_forward(rows, CUDA_TARGET).cost.bytes, sizeof(float[2][512][128]));
}

static void attention_never_stores_its_scores(G_GNUC_UNUSED void **state) {
  const char *source =
      "import nn\nforward(q: [8, 512, 4, 32], k: [8, 128, 4, 32], v: [8, 128, 4, 32]) = attention(q, k, v)";
  Counts counts = count_forward(source, CUDA_TARGET);
  assert_int_equal(counts.cost.launches, 1);
  assert_int_equal(counts.arena_floats, 0);
}

static void nor_do_many_keys_or_the_backward_pass_make_it(G_GNUC_UNUSED void **state) {
  const int64_t scores = 2L * 4 * 8192 * 8192;
  for (int width = 16; width <= 128; width *= 2) {
    g_autofree char *source = g_strdup_printf("import nn\nmodel net = SelfAttention(4)\n"
                                              "forward(x: [2, 8192, 4 * %d]) = {loss = sum(square(net(x)))}",
                                              width);
    g_autoptr(Graph) graph = forward_graph(source, ENTRY_OUTPUTS_AND_GRADIENTS);
    for (Target target = CUDA_TARGET; target.precision <= PRECISION_BF16; target.precision++)
      assert_in_range(count(graph, target, 0).arena_floats, 1, scores / 4);
  }
}

static void a_large_plain_product_goes_to_the_library(G_GNUC_UNUSED void **state) {
  const char *layer = "import nn\nmodel net = Linear(512)\nforward(x: [4096, 512]) = ";
  g_autofree char *plain = g_strconcat(layer, "net(x)", NULL);
  g_autofree char *fused = g_strconcat(layer, "gelu(net(x))", NULL);
  assert_int_equal(count_forward(plain, CUDA_TARGET).library_products, 1);
  assert_int_equal(count_forward(fused, CUDA_TARGET).library_products, 0);
}

static void a_gpu_step_has_a_quarter_of_the_launches_and_bytes(G_GNUC_UNUSED void **state) {
  const char *examples[] = {"quickstart",         "bench/aroma-vae-burgers", "bench/aroma-vae-ns",
                            "bench/aroma-dit-ns", "bench/ditto-1d",          "bench/fno-2d"};
  for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
    g_autofree char *path = g_strdup_printf(NSM_SOURCE_DIR "/examples/%s.nsm", examples[i]);
    g_autoptr(Graph) graph = example_graph(path, NULL, NULL);
    ProgramCost fused = count(graph, CUDA_TARGET, 0).cost,
                unfused = count(graph, CUDA_TARGET, SWITCH_OFF_FUSION).cost;
    print_message("%s\n", examples[i]);
    assert_in_range(fused.launches, 1, unfused.launches / 4);
    assert_in_range(fused.bytes, 1, unfused.bytes / 4);
  }
}

// Lower these as the compiler improves.
static void no_benchmark_costs_a_gpu_more_than_it_did(G_GNUC_UNUSED void **state) {
  const struct {
    const char *name;
    int64_t launches, megabytes;
  } ceilings[] = {{"aroma-vae-burgers", 36, 450}, {"aroma-vae-ns", 60, 480},   {"aroma-dit-ns", 57, 890},
                  {"aroma-step-ns", 86, 51},      {"ditto-1d", 48, 600},       {"ditto-2d", 325, 1030},
                  {"ditto-3d", 510, 5150},        {"ditto-2d-infer", 142, 46}, {"fno-2d", 63, 860}};
  for (size_t i = 0; i < G_N_ELEMENTS(ceilings); i++) {
    g_autofree char *path = g_strdup_printf(NSM_SOURCE_DIR "/examples/bench/%s.nsm", ceilings[i].name);
    g_autoptr(Graph) graph = example_graph(path, NULL, NULL);
    ProgramCost cost = count(graph, CUDA_TARGET, 0).cost;
    print_message("%s\n", ceilings[i].name);
    assert_in_range(cost.launches, 1, ceilings[i].launches);
    assert_in_range(cost.bytes, 1, ceilings[i].megabytes * 1000000);
  }
}

static int64_t transformer_launches(const char *depth, int64_t batch) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Module) module = module_open(TRANSFORMER, (const char *[]){depth, NULL}, &error);
  assert_no_error(error);
  g_autoptr(Graph) graph =
      module_prediction(module, &(DataFacts){.grid = SHAPE(64), .channels = 128}, batch, &error);
  assert_no_error(error);
  return count(graph, CUDA_TARGET, 0).cost.launches;
}

static void a_transformer_block_is_at_most_four_launches(G_GNUC_UNUSED void **state) {
  const int64_t batches[] = {1, 8, 64};
  for (size_t i = 0; i < G_N_ELEMENTS(batches); i++)
    assert_in_range(transformer_launches("depth=6", batches[i]) - transformer_launches("depth=2", batches[i]),
                    1, 4 * 4);
}

static int64_t dit_launches(int depth, int batch) {
  g_autofree char *source = g_strdup_printf(
      "import dit\nmodel net = DiT(depth = %1$d)\nforward(z: [%2$d, 64, 8], t: [%2$d]) = net(z, t)", depth,
      batch);
  return count_forward(source, CUDA_TARGET).cost.launches;
}

static void so_is_a_dit_block_with_its_conditioning(G_GNUC_UNUSED void **state) {
  assert_in_range(dit_launches(4, 1) - dit_launches(2, 1), 1, 2 * 4);
  assert_in_range(dit_launches(4, 64) - dit_launches(2, 64), 1, 2 * 4);
}

static void a_cpu_step_holds_only_part_of_the_batch(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph = example_graph(NSM_SOURCE_DIR "/examples/bench/ditto-1d.nsm", NULL, NULL);
  Counts fused = count(graph, AVX2, 0), unfused = count(graph, AVX2, SWITCH_OFF_FUSION);
  assert_in_range(fused.cost.launches, 1, unfused.cost.launches / 4);
  assert_in_range(fused.arena_floats, 1, unfused.arena_floats / 4);
}

// The arithmetic over that of the busiest worker, if the work of each phase were even in its pieces.
static double ideal_speed_up(const Program *program) {
  double total = 0, longest = 0;
  for (const Phase *phase = program->phases.items + program->setup_phases;
       phase < program->phases.items + program->phases.count; phase++) {
    double work = 0, largest_task = 0;
    for (int i = 0; i < phase->launch_count; i++) {
      work += (double)phase->launches[i].flops;
      largest_task = MAX(largest_task, (double)phase->launches[i].flops / (double)phase->launches[i].tasks);
    }
    total += work * (double)phase->parts;
    longest += phase->kind == PHASE_PARTITIONED
                   ? work * (double)divide_up(phase->parts, program->target.workers)
                   : MAX(work / program->target.workers, largest_task);
  }
  return total / longest;
}

static void there_is_work_for_sixty_four_cores_at_any_batch(G_GNUC_UNUSED void **state) {
  const char *cases[][2] = {{"aroma-dit-ns", "batch=64"}, {"aroma-dit-ns", "batch=7"},
                            {"aroma-vae-ns", "batch=1"},  {"fno-2d", "batch=16"},
                            {"ditto-2d", "batch=1"},      {"ditto-3d", "batch=1"}};
  Target target = AVX2;
  target.workers = 64;
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *path = g_strdup_printf(NSM_SOURCE_DIR "/examples/bench/%s.nsm", cases[i][0]);
    g_autoptr(Graph) graph = example_graph(path, (const char *[]){cases[i][1], NULL}, NULL);
    g_autoptr(Program) program = compile(graph, &(CompileOptions){.target = target});
    print_message("%s, %s: %.1f\n", cases[i][0], cases[i][1], ideal_speed_up(program));
    assert_true(ideal_speed_up(program) > 32);
  }
}

static void a_projection_in_pieces_gives_the_same_gradients(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph = transformer_gradients();
  assert_runs_as_interpreted(graph, &(EngineOptions){.device = DEVICE_CPU}, 1e-4);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_layer_is_one_kernel),
      cmocka_unit_test(attention_never_stores_its_scores),
      cmocka_unit_test(nor_do_many_keys_or_the_backward_pass_make_it),
      cmocka_unit_test(a_large_plain_product_goes_to_the_library),
      cmocka_unit_test(a_gpu_step_has_a_quarter_of_the_launches_and_bytes),
      cmocka_unit_test(no_benchmark_costs_a_gpu_more_than_it_did),
      cmocka_unit_test(a_transformer_block_is_at_most_four_launches),
      cmocka_unit_test(so_is_a_dit_block_with_its_conditioning),
      cmocka_unit_test(a_cpu_step_holds_only_part_of_the_batch),
      cmocka_unit_test(there_is_work_for_sixty_four_cores_at_any_batch),
      cmocka_unit_test(a_projection_in_pieces_gives_the_same_gradients),
  };
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
