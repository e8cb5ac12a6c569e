// The engine on the CPU, with programs put together by hand.
#include "ops/ops.h"
#include "runtime/device/cpu/denormals.h"
#include "runtime/device/executable.h"
#include "tests/devices/programs.h"
#include "tests/support/test.h"

enum { THREADS = 3, LITTLE_WORK = 1, MUCH_WORK = 1000000000 };

static const EngineOptions OPTIONS = {.device = DEVICE_CPU, .threads = THREADS};

static int create_engine(void **state) {
  *state = engine_create(&OPTIONS, NULL);
  return *state ? 0 : -1;
}

static int destroy_engine(void **state) {
  engine_destroy(*state);
  return 0;
}

static Program *new_program(void) {
  return empty_program(arena_create(), engine_compile_options(&OPTIONS).target);
}

static Argument add_variable(Program *program, ProgramVariable variable) {
  return (Argument){.kind = ARGUMENT_VARIABLE,
                    .variable = VECTOR_PUSH(program->arena, program->variables, variable)};
}

static Argument add_state(Program *program, const char *name, int64_t size) {
  return add_variable(
      program, (ProgramVariable){
                   .name = name, .role = ROLE_STATE, .shape = SHAPE(size), .read = true, .written = true});
}

// A kernel that runs `statement` for each `task`, with its arguments in `a`.
static int add_kernel(Program *program, const char *statement) {
  const char *name = arena_printf(program->arena, "kernel_%d", program->kernels.count);
  return add_source(program, name,
                    arena_printf(program->arena,
                                 "void %s(const Word *a, i64 first, i64 end) {\n"
                                 "  for (i64 task = first; task < end; task++) { %s }\n}\n",
                                 name, statement));
}

#define ARGUMENTS(...)                                                                                       \
  .arguments = (Argument[]){__VA_ARGS__},                                                                    \
  .argument_count = sizeof((Argument[]){__VA_ARGS__}) / sizeof(Argument)

static void add_phase(Program *program, PhaseKind kind, int64_t parts, const Launch *launches, int count) {
  Launch *copies = arena_copy(program->arena, launches, count, sizeof(Launch));
  for (int i = 0; i < count; i++)
    copies[i].arguments =
        arena_copy(program->arena, launches[i].arguments, launches[i].argument_count, sizeof(Argument));
  VECTOR_PUSH(program->arena, program->phases,
              (Phase){.kind = kind, .launches = copies, .launch_count = count, .parts = parts});
}

static void add_launch(Program *program, Launch launch) {
  add_phase(program, PHASE_CONCURRENT, 1, &launch, 1);
}

static Executable *must_load(Engine *engine, Program *program) {
  g_autoptr(GError) error = NULL;
  Executable *executable = executable_from_program(engine, program, &error);
  assert_no_error(error);
  return executable;
}

static void assert_holds(Engine *engine, const char *name, const float *expected, size_t count) {
  g_autofree float *values = g_new(float, count);
  assert_true(engine_read(engine, name, values, NULL));
  assert_memory_equal(values, expected, count * sizeof(float));
}

#define ASSERT_HOLDS(engine, name, ...)                                                                      \
  assert_holds(engine, name, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

static void tensors_keep_their_values_and_shapes(void **state) {
  GError *error = NULL;
  assert_true(engine_write(*state, "param.w", SHAPE(1, 3), (float[]){1, 2, 3}, NULL));
  assert_false(engine_write(*state, "param.w", SHAPE(3), (float[]){4, 5, 6}, &error));
  assert_error_says(&error, "param.w has shape [1, 3], but is used with shape [3]");
  ASSERT_HOLDS(*state, "param.w", 1, 2, 3);
  Shape shape;
  assert_true(engine_shape(*state, "param.w", &shape) && shape_equal(shape, SHAPE(1, 3)));
  assert_false(engine_shape(*state, "param.v", &shape));
  assert_false(engine_read(*state, "param.v", NULL, &error));
  assert_error_says(&error, "no tensor called param.v");
}

static void assert_names(Engine *engine, const char *prefix, const char *expected) {
  g_auto(GStrv) names = engine_names(engine, prefix);
  g_autofree char *joined = g_strjoinv(" ", names);
  assert_string_equal(joined, expected);
}

static void tensors_are_listed_and_dropped_by_prefix(void **state) {
  const char *names[] = {"state.b", "param.z", "clock.step", "param.a", "parameter"};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    assert_true(engine_write_scalar(*state, names[i], 1, NULL));
  assert_names(*state, "param.", "param.a param.z");
  assert_names(*state, "z", "");
  engine_drop(*state, "param.");
  assert_names(*state, "", "clock.step parameter state.b");
}

// Each task adds its launch's number to its own element, by way of its worker's scratch memory.
static void every_task_runs_once_and_phases_in_order(void **state) {
  enum { TASKS = 1001, RUNS = 50 };
  Program *program = new_program();
  program->arena_floats = THREADS;
  Argument counts = add_state(program, "state.counts", 3 * TASKS),
           total = add_state(program, "state.total", 1);
  int add = add_kernel(program, "*(volatile float *)a[2].pointer = a[0].pointer[task] + a[1].integer;"
                                "a[0].pointer[task] = *(volatile float *)a[2].pointer;");
  Argument arguments[3][3];
  Launch launches[3];
  for (int i = 0; i < 3; i++) {
    arguments[i][0] = (Argument){.kind = ARGUMENT_VARIABLE, .variable = counts.variable, .offset = i * TASKS};
    arguments[i][1] = (Argument){.kind = ARGUMENT_INTEGER, .offset = i + 1};
    arguments[i][2] = (Argument){.kind = ARGUMENT_ARENA, .worker_stride = 1};
    launches[i] = (Launch){.kernel = add,
                           .arguments = arguments[i],
                           .argument_count = 3,
                           .tasks = TASKS,
                           .flops = i * MUCH_WORK};
  }
  add_phase(program, PHASE_CONCURRENT, 1, launches, 3);
  int sum = add_kernel(program, "*a[1].pointer = (task ? *a[1].pointer : 0) + a[0].pointer[task];");
  add_launch(program,
             (Launch){.kernel = sum, ARGUMENTS(counts, total), .tasks = 3 * TASKS, .flops = LITTLE_WORK});

  g_autoptr(Executable) executable = must_load(*state, program);
  for (int run = 1; run <= RUNS; run++) {
    assert_true(executable_run(executable, NULL));
    ASSERT_HOLDS(*state, "state.total", run * 6 * TASKS);
  }
  float expected[3 * TASKS];
  for (int i = 0; i < 3 * TASKS; i++)
    expected[i] = (float)(int)(RUNS * (i / TASKS + 1));
  assert_holds(*state, "state.counts", expected, G_N_ELEMENTS(expected));
}

// Each worker's element collects, as decimal digits, the numbers from 1 of the parts that it ran.
static void assert_parts_follow_their_workers(Engine *engine, int64_t flops) {
  Program *program = new_program();
  program->arena_floats = THREADS;
  Argument digits = add_state(program, "state.digits", THREADS);
  digits.worker_stride = 1;
  Argument scratch = {.kind = ARGUMENT_ARENA, .worker_stride = 1};
  Launch launches[] = {
      {.kernel = add_kernel(program, "*a[0].pointer = a[1].integer;"),
       ARGUMENTS(scratch, {.kind = ARGUMENT_INTEGER, .offset = 1, .part_stride = 1}),
       .tasks = 1},
      {.kernel =
           add_kernel(program, "*a[0].pointer = (a[2].integer ? 10 * *a[0].pointer : 0) + *a[1].pointer;"),
       ARGUMENTS(digits, scratch, {.kind = ARGUMENT_CONTINUES, .part_stride = 1}),
       .tasks = 1,
       .flops = flops},
  };
  add_phase(program, PHASE_PARTITIONED, 7, launches, 2);
  g_autoptr(Executable) executable = must_load(engine, program);
  for (int run = 0; run < 20; run++) {
    assert_true(engine_write(engine, "state.digits", SHAPE(THREADS), (float[]){9, 9, 9}, NULL));
    assert_true(executable_run(executable, NULL));
    ASSERT_HOLDS(engine, "state.digits", 147, 25, 36);
  }
}

static void parts_follow_their_workers(void **state) {
  assert_parts_follow_their_workers(*state, LITTLE_WORK);
  assert_parts_follow_their_workers(*state, MUCH_WORK);
}

// Its setup copies state.source to the arena and counts itself there; the rest copies both to state.seen.
static Program *program_with_setup(void) {
  Program *program = new_program();
  program->arena_floats = 2;
  program->setup_phases = 1;
  Argument arena = {.kind = ARGUMENT_ARENA};
  Argument source = add_variable(program, (ProgramVariable){.name = "state.source",
                                                            .role = ROLE_STATE,
                                                            .shape = SHAPE(1),
                                                            .read = true,
                                                            .read_by_setup = true});
  Argument seen = add_state(program, "state.seen", 2);
  add_launch(program,
             (Launch){.kernel = add_kernel(program, "a[0].pointer[0] = *a[1].pointer; a[0].pointer[1]++;"),
                      ARGUMENTS(arena, source),
                      .tasks = 1});
  add_launch(program, (Launch){.kernel = add_kernel(program, "a[1].pointer[task] = a[0].pointer[task];"),
                               ARGUMENTS(arena, seen),
                               .tasks = 2});
  return program;
}

static void setup_runs_again_only_after_a_write(void **state) {
  g_autoptr(Executable) reader = must_load(*state, program_with_setup());
  assert_true(executable_run(reader, NULL) && executable_run(reader, NULL));
  ASSERT_HOLDS(*state, "state.seen", 0, 1);

  assert_true(engine_write(*state, "state.source", SHAPE(1), (float[]){5}, NULL));
  assert_true(executable_run(reader, NULL) && executable_run(reader, NULL));
  ASSERT_HOLDS(*state, "state.seen", 5, 2);

  Program *program = new_program();
  Argument source = add_state(program, "state.source", 1);
  add_launch(program,
             (Launch){.kernel = add_kernel(program, "*a[0].pointer += 1;"), ARGUMENTS(source), .tasks = 1});
  g_autoptr(Executable) writer = must_load(*state, program);
  assert_true(executable_run(writer, NULL) && executable_run(reader, NULL) && executable_run(reader, NULL));
  ASSERT_HOLDS(*state, "state.seen", 6, 3);
}

static void a_profile_adds_to_the_launches_that_ran(void **state) {
  g_autoptr(Executable) executable = must_load(*state, program_with_setup());
  double first[2] = {0}, second[2] = {1, 1};
  assert_true(executable_profile(executable, first, NULL) && executable_profile(executable, second, NULL));
  assert_true(first[0] > 0 && first[1] > 0 && second[0] == 1 && second[1] >= 1);
}

static void kernels_flush_denormals_and_the_caller_does_not(void **state) {
  Program *program = new_program();
  Argument value = add_state(program, "state.value", 1);
  add_launch(
      program,
      (Launch){.kernel = add_kernel(program, "*a[0].pointer *= 1e-10f;"), ARGUMENTS(value), .tasks = 1});
  g_autoptr(Executable) executable = must_load(*state, program);
  assert_true(engine_write(*state, "state.value", SHAPE(1), (float[]){1e-30f}, NULL));
  assert_true(executable_run(executable, NULL));
  ASSERT_HOLDS(*state, "state.value", 0);
  assert_int_equal(float_mode() & FLUSH_DENORMALS, 0);
}

static void memory_is_aligned(void **state) {
  Program *program = new_program();
  program->arena_floats = 1 << 20;
  Argument offsets = add_state(program, "state.offsets", 2);
  int kernel = add_kernel(program, "a[0].pointer[task] = a[task].integer % a[2].integer + 1;");
  add_launch(program, (Launch){.kernel = kernel,
                               ARGUMENTS(offsets, {.kind = ARGUMENT_ARENA},
                                         {.kind = ARGUMENT_INTEGER, .offset = BUFFER_ALIGNMENT}),
                               .tasks = 2});
  g_autoptr(Executable) executable = must_load(*state, program);
  assert_true(executable_run(executable, NULL));
  ASSERT_HOLDS(*state, "state.offsets", 1, 1);
}

static void assert_refused(Engine *engine, Program *program, const char *text) {
  GError *error = NULL;
  assert_null(executable_from_program(engine, program, &error));
  assert_error_says(&error, text);
}

static void programs_that_cannot_run_are_refused(void **state) {
  Program *program = new_program();
  add_state(program, "state.x", 2);
  add_variable(program, (ProgramVariable){.name = "param.w", .role = ROLE_PARAMETER, .read = true});
  assert_refused(*state, program, "the parameter param.w has no value");

  program = new_program();
  add_state(program, "state.x", 3);
  assert_refused(*state, program, "state.x has shape [2]");

  program = new_program();
  program->arena_floats = (int64_t)1 << 48;
  assert_refused(*state, program, "not enough memory on this machine: 1.0");
}

static void add_parameter(Graph *graph, const char *name, double initial) {
  op_variable(graph, name, ROLE_PARAMETER, SCALAR_SHAPE);
  graph_variable(graph, name)->initial = op_constant(graph, initial);
}

static void only_missing_parameters_are_initialized(void **state) {
  g_autoptr(Graph) graph = graph_create();
  add_parameter(graph, "param.trained", 1);
  add_parameter(graph, "param.new", 2);
  assert_true(engine_write_scalar(*state, "param.trained", 7, NULL));
  assert_true(engine_initialize(*state, graph, NULL));
  ASSERT_HOLDS(*state, "param.trained", 7);
  ASSERT_HOLDS(*state, "param.new", 2);
}

static void options_are_checked(G_GNUC_UNUSED void **state) {
  GError *error = NULL;
  assert_null(engine_create(&(EngineOptions){.device = DEVICE_CPU, .threads = -1}, &error));
  assert_error_says(&error, "number of threads");
  assert_null(engine_create(&(EngineOptions){.device = DEVICE_CPU, .lanes = 5}, &error));
  assert_error_says(&error, "4, 8, 16 or 32 lanes");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create_engine, destroy_engine)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(tensors_keep_their_values_and_shapes),
      TEST(tensors_are_listed_and_dropped_by_prefix),
      TEST(every_task_runs_once_and_phases_in_order),
      TEST(parts_follow_their_workers),
      TEST(setup_runs_again_only_after_a_write),
      TEST(a_profile_adds_to_the_launches_that_ran),
      TEST(kernels_flush_denormals_and_the_caller_does_not),
      TEST(memory_is_aligned),
      TEST(programs_that_cannot_run_are_refused),
      TEST(only_missing_parameters_are_initialized),
      cmocka_unit_test(options_are_checked),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
