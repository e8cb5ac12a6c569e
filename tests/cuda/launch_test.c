// How programs reach a GPU: graphs, shared memory and cuBLASLt. The programs are put together by hand.
#include "ops/ops.h"
#include "runtime/device/executable.h"
#include "tests/cuda/doubles/select.h"
#include "tests/devices/programs.h"
#include "tests/support/test.h"

#include <string.h>

static Engine *open_gpu(Precision precision) {
  g_autoptr(GError) error = NULL;
  Engine *engine = engine_create(&(EngineOptions){.device = DEVICE_CUDA, .precision = precision}, &error);
  assert_no_error(error);
  return engine;
}

// Its one variable is state.x.
static Program *new_program(const Engine *engine, int64_t floats) {
  Program *program = empty_program(arena_create(), engine_compilation(engine)->target);
  VECTOR_PUSH(
      program->arena, program->variables,
      (ProgramVariable){
          .name = "state.x", .role = ROLE_STATE, .shape = SHAPE(floats), .read = true, .written = true});
  return program;
}

// A launch of one block, whose `x` points at that element of the variable.
static Launch new_launch(Program *program, const char *statements, int64_t element) {
  Arena *arena = program->arena;
  const char *name = arena_printf(arena, "kernel_%d", program->kernels.count);
  Argument argument = {.kind = ARGUMENT_VARIABLE, .offset = element};
  return (Launch){.kernel =
                      add_source(program, name,
                                 arena_printf(arena, "extern \"C\" __global__ void %s(float *x) { %s }\n",
                                              name, statements)),
                  .arguments = arena_copy(arena, &argument, 1, sizeof argument),
                  .argument_count = 1,
                  .tasks = 1};
}

static void add_phase(Program *program, const Launch *launches, int count) {
  Phase phase = {PHASE_CONCURRENT, arena_copy(program->arena, launches, count, sizeof *launches), count,
                 .parts = 1};
  VECTOR_PUSH(program->arena, program->phases, phase);
}

static Executable *must_load(Engine *engine, Program *program) {
  g_autoptr(GError) error = NULL;
  Executable *executable = executable_from_program(engine, program, &error);
  assert_no_error(error);
  return executable;
}

static void run_and_read(Engine *engine, Executable *executable, float *values) {
  g_autoptr(GError) error = NULL;
  executable_run(executable, &error);
  assert_no_error(error);
  engine_read(engine, "state.x", values, &error);
  assert_no_error(error);
}

// ---- Graphs

enum { COUNTERS = 11, SETUPS = COUNTERS, TOTAL, COUNTING_FLOATS, COUNTING_LAUNCHES = COUNTERS + 2 };

// The setup counts itself; then more launches than there are branches each add the setup's count to a
// counter; then one adds the counters up.
static Program *counting_program(const Engine *engine) {
  Program *program = new_program(engine, COUNTING_FLOATS);
  program->setup_phases = 1;
  add_phase(program, (Launch[]){new_launch(program, "if (!threadIdx.x) *x += 1;", SETUPS)}, 1);
  Launch *counters = ARENA_NEW(program->arena, Launch, COUNTERS);
  for (int i = 0; i < COUNTERS; i++)
    counters[i] =
        new_launch(program, arena_printf(program->arena, "if (!threadIdx.x) *x += x[%d];", SETUPS - i), i);
  add_phase(program, counters, COUNTERS);
  const char *sum = arena_printf(
      program->arena, "if (!threadIdx.x) for (int i = 0; i < %d; i++) x[%d] += x[i];", COUNTERS, TOTAL);
  add_phase(program, (Launch[]){new_launch(program, sum, 0)}, 1);
  return program;
}

static void a_run_is_one_graph_with_the_phases_in_order(G_GNUC_UNUSED void **state) {
  enum { RUNS = 3 };
  g_autoptr(Engine) engine = open_gpu(PRECISION_F32);
  g_autoptr(Executable) executable = must_load(engine, counting_program(engine));
  DoubleCounts before = double_counts();
  float values[COUNTING_FLOATS];
  for (int run = 1; run <= RUNS; run++) {
    run_and_read(engine, executable, values);
    assert_int_equal(values[SETUPS], 1);
    assert_int_equal(values[TOTAL], COUNTERS * run * (run + 1) / 2);
  }
  if (!gpu_is_emulated())
    return;
  DoubleCounts after = double_counts();
  assert_int_equal(after.graph_launches - before.graph_launches, RUNS);
  assert_int_equal(after.launches - before.launches, 1);
  assert_int_equal(after.allocations, before.allocations);
}

// Of one run: how many launches there are, and how many of them must follow one another.
static void assert_graph_shape(Engine *engine, Executable *executable, int launches, int depth) {
  assert_true(executable_run(executable, NULL) && engine_wait(engine, NULL)); // with the setup
  DoubleCounts before = double_counts();
  assert_true(executable_run(executable, NULL) && engine_wait(engine, NULL));
  assert_int_equal(double_counts().kernels - before.kernels, launches);
  assert_int_equal(double_counts().graph_depth - before.graph_depth, depth);
}

static void independent_launches_lie_on_parallel_branches(G_GNUC_UNUSED void **state) {
  if (!gpu_is_emulated())
    skip();
  pretend("MULTIPROCESSORS", "1"); // so that small kernels fill the GPU, and do not share a grid
  g_autoptr(Engine) engine = open_gpu(PRECISION_F32);
  pretend("MULTIPROCESSORS", NULL);
  // Two turns of the eight branches, and then the sum.
  g_autoptr(Executable) counting = must_load(engine, counting_program(engine));
  assert_graph_shape(engine, counting, COUNTERS + 1, 3);

  enum { TENSORS = 3 };
  g_autoptr(Graph) graph = graph_create();
  for (int i = 0; i < TENSORS; i++) {
    g_autofree char *input = g_strdup_printf("input.%d", i), *output = g_strdup_printf("output.%d", i);
    NodeId x = op_variable(graph, input, ROLE_INPUT, SHAPE(16384 + 1024 * i));
    graph_output(graph, output, op_binary(graph, SCALAR_MUL, x, x));
  }
  g_autoptr(Executable) compiled = executable_create(engine, graph, NULL);
  assert_non_null(compiled);
  assert_graph_shape(engine, compiled, TENSORS, 1);
}

static void a_profile_times_each_launch_that_runs(G_GNUC_UNUSED void **state) {
  g_autoptr(Engine) engine = open_gpu(PRECISION_F32);
  g_autoptr(Executable) executable = must_load(engine, counting_program(engine));
  double first[COUNTING_LAUNCHES] = {0}, second[COUNTING_LAUNCHES] = {0};
  assert_true(executable_profile(executable, first, NULL) && executable_profile(executable, second, NULL));
  for (int i = 0; i < COUNTING_LAUNCHES; i++)
    assert_true(first[i] > 0 && (second[i] > 0) == (i > 0));
  float values[COUNTING_FLOATS];
  run_and_read(engine, executable, values);
  assert_int_equal(values[TOTAL], COUNTERS * (1 + 2 + 3));
}

// ---- The target

static void a_kernel_may_use_all_the_shared_memory_of_the_target(G_GNUC_UNUSED void **state) {
  g_autoptr(Engine) engine = open_gpu(PRECISION_F32);
  Program *program = new_program(engine, CUDA_BLOCK_THREADS);
  int64_t bytes = program->target.cache_bytes;
  assert_true(bytes > 48 << 10);
  const char *reverse = arena_printf(program->arena,
                                     "float *end = shared_memory() + %d; int i = threadIdx.x; end[-1 - i] = "
                                     "i; __syncthreads(); x[i] = end[i - %d];",
                                     (int)(bytes / sizeof(float)), CUDA_BLOCK_THREADS);
  add_phase(program, (Launch[]){new_launch(program, reverse, 0)}, 1);
  program->kernels.items[0].shared_bytes = bytes;
  g_autoptr(Executable) executable = must_load(engine, program);
  float values[CUDA_BLOCK_THREADS];
  run_and_read(engine, executable, values);
  for (int i = 0; i < CUDA_BLOCK_THREADS; i++)
    assert_int_equal(values[i], CUDA_BLOCK_THREADS - 1 - i);
}

static void the_target_is_the_device(G_GNUC_UNUSED void **state) {
  if (!gpu_is_emulated())
    skip();
  pretend("MULTIPROCESSORS", "7");
  pretend("SHARED_BYTES", "110592");
  g_autoptr(Engine) engine = open_gpu(PRECISION_BF16);
  Target targets[] = {
      engine_compilation(engine)->target,
      engine_compile_options(&(EngineOptions){.device = DEVICE_CUDA, .precision = PRECISION_BF16}).target};
  pretend("MULTIPROCESSORS", NULL);
  pretend("SHARED_BYTES", NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
    assert_true(targets[i].workers == 7 && targets[i].cache_bytes == 110592 &&
                targets[i].precision == PRECISION_BF16);
}

// ---- Products

// Each product has a region of the variable, in which its own kernel only leaves a mark.
enum { REGION = 4096, A = 0, B = 1024, BIAS = 2048, RESULT = 3072, MARK = REGION - 1, MARKED = 77 };

// A matrix is {argument, offset, batch stride, row stride, column stride}.
static const LibraryProduct PRODUCTS[] = {
    {1, 12, 20, 8, {0, A, 0, 8, 1}, {0, B, 0, 20, 1}, .result = {0, RESULT, 0, 20, 1}},
    {1, 12, 20, 8, {0, A, 0, 8, 1}, {0, B, 0, 1, 8}, {0, RESULT, 0, 24, 1}, true, {0, BIAS, 0, 0, 1}},
    {3, 12, 20, 8, {0, A, 128, 1, 12}, {0, B, 0, 20, 1}, {0, RESULT, 256, 20, 1}, true, {0, BIAS, 0, 0, 1}},
    // Aligned to one float only, by offset or by stride.
    {2,
     5,
     7,
     3,
     {0, A + 1, 16, 1, 5},
     {0, B, 33, 1, 4},
     {0, RESULT + 2, 64, 9, 1},
     true,
     {0, BIAS + 1, 0, 0, 1}},
    // Axes of size 1, whose strides mean nothing.
    {1, 1, 6, 9, {0, A, -5, 0, 1}, {0, B, 0, 6, 1}, .result = {0, RESULT, 0, 0, 1}},
    {1, 6, 1, 9, {0, A, 0, 9, 1}, {0, B, 0, 1, 1}, .result = {0, RESULT, 0, 1, 1}},
};
enum { PRODUCT_COUNT = G_N_ELEMENTS(PRODUCTS), WITH_BIAS = 3 };

static int64_t place(Matrix matrix, int64_t number, int64_t row, int64_t column) {
  return matrix.offset + number * matrix.batch_stride + row * matrix.row_stride +
         column * matrix.column_stride;
}

static void multiply(const LibraryProduct *product, float *region) {
  for (int64_t number = 0; number < product->batch; number++)
    for (int64_t row = 0; row < product->rows; row++)
      for (int64_t column = 0; column < product->columns; column++) {
        float sum = product->has_bias ? region[product->bias.offset + column] : 0;
        for (int64_t k = 0; k < product->depth; k++)
          sum += region[place(product->a, number, row, k)] * region[place(product->b, number, k, column)];
        region[place(product->result, number, row, column)] = sum;
      }
}

static void assert_equal_values(const float *got, const float *wanted, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    if (got[i] != wanted[i])
      fail_msg("element %d of region %d is %g, not %g", (int)(i % REGION), (int)(i / REGION), got[i],
               wanted[i]);
}

// Runs the products as one phase, on small whole numbers that every precision holds exactly. Gives how many
// of them ran their own kernel.
static int check_products(Engine *engine, const LibraryProduct *products, int count) {
  int64_t floats = count * REGION;
  g_autofree float *wanted = g_new(float, floats), *got = g_new(float, floats);
  for (int64_t i = 0; i < floats; i++)
    wanted[i] = (float)(i * i / 3 % 13 - 6);
  assert_true(engine_write(engine, "state.x", SHAPE(floats), wanted, NULL));
  Program *program = new_program(engine, floats);
  Launch *launches = ARENA_NEW(program->arena, Launch, count);
  for (int i = 0; i < count; i++) {
    launches[i] = new_launch(
        program, arena_printf(program->arena, "if (!threadIdx.x) x[%d] = %d;", MARK, MARKED), i * REGION);
    launches[i].product = &products[i];
  }
  add_phase(program, launches, count);
  g_autoptr(Executable) executable = must_load(engine, program);
  assert_true(engine_read(engine, "state.x", got, NULL));
  assert_equal_values(got, wanted, floats); // loading tries each product, but must change nothing

  run_and_read(engine, executable, got);
  int generated = 0;
  for (int i = 0; i < count; i++) {
    if (got[i * REGION + MARK] == MARKED) {
      wanted[i * REGION + MARK] = MARKED;
      generated++;
    } else {
      multiply(&products[i], wanted + i * REGION);
    }
  }
  assert_equal_values(got, wanted, floats);
  return generated;
}

static void the_library_takes_every_layout(G_GNUC_UNUSED void **state) {
  for (Precision precision = PRECISION_F32; precision <= PRECISION_BF16; precision++) {
    g_autoptr(Engine) engine = open_gpu(precision);
    int generated = check_products(engine, PRODUCTS, PRODUCT_COUNT);
    print_message("%s\n", engine_describe(engine));
    // The real library may decline the odd ones.
    assert_in_range(generated, 0, gpu_is_emulated() ? 0 : PRODUCT_COUNT - 2);
    assert_int_equal(strstr(engine_describe(engine), "cuBLASLt") != NULL, generated > 0);
  }
}

static void overlapping_rows_are_left_to_the_kernel(G_GNUC_UNUSED void **state) {
  LibraryProduct windows = PRODUCTS[0];
  windows.a.row_stride = 2;
  g_autoptr(Engine) engine = open_gpu(PRECISION_F32);
  assert_int_equal(check_products(engine, &windows, 1), 1);
}

static void a_product_with_no_algorithm_runs_its_kernel(G_GNUC_UNUSED void **state) {
  if (!gpu_is_emulated())
    skip();
  g_autoptr(Engine) engine = open_gpu(PRECISION_F32);
  pretend("NO_ALGORITHM", "bias");
  assert_int_equal(check_products(engine, PRODUCTS, PRODUCT_COUNT), WITH_BIAS);
  assert_non_null(strstr(engine_describe(engine), "no algorithm for 3 of the products"));
  pretend("NO_ALGORITHM", "all");
  assert_int_equal(check_products(engine, PRODUCTS, PRODUCT_COUNT), PRODUCT_COUNT);
  pretend("NO_ALGORITHM", NULL);
}

static void without_the_library_all_run_their_kernels(G_GNUC_UNUSED void **state) {
  g_autofree char *library = g_strdup(g_getenv("NSM_CUBLASLT"));
  g_setenv("NSM_CUBLASLT", "no-such-library.so", TRUE);
  g_autoptr(Engine) engine = open_gpu(PRECISION_F32);
  g_setenv("NSM_CUBLASLT", library ? library : "", TRUE);
  assert_non_null(strstr(engine_describe(engine), "cannot load cuBLASLt"));
  assert_int_equal(check_products(engine, PRODUCTS, PRODUCT_COUNT), PRODUCT_COUNT);
}

static int leave_nothing_behind(G_GNUC_UNUSED void **state) {
  return double_counts().complaints || double_counts().live_objects ? -1 : 0;
}

#define TEST(name) cmocka_unit_test_teardown(name, leave_nothing_behind)

int main(void) {
  if (!select_gpu())
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      TEST(a_run_is_one_graph_with_the_phases_in_order),
      TEST(independent_launches_lie_on_parallel_branches),
      TEST(a_profile_times_each_launch_that_runs),
      TEST(a_kernel_may_use_all_the_shared_memory_of_the_target),
      TEST(the_target_is_the_device),
      TEST(the_library_takes_every_layout),
      TEST(overlapping_rows_are_left_to_the_kernel),
      TEST(a_product_with_no_algorithm_runs_its_kernel),
      TEST(without_the_library_all_run_their_kernels),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
