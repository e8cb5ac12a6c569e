// The C prelude at every width, against libm in double precision and against the definitions.
#include "runtime/device/cpu/c_toolchain.h"
#include "tests/devices/programs.h"
#include "tests/support/test.h"

#include <float.h>
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_LANES = 32, SAMPLES = 1 << 16 };

// Each probe is a loop over i = 0, LANES, ... below `count`.
typedef void Probe(float *out, const float *a, const float *b, int64_t count);

#define UNARY(name)                                                                                          \
  { #name, "store(out + i, op_" #name "(load(a + i)));" }
#define BINARY(name)                                                                                         \
  { #name, "store(out + i, op_" #name "(load(a + i), load(b + i)));" }
static const struct {
  const char *name, *body;
} PROBES[] = {
    UNARY(neg),
    UNARY(abs),
    UNARY(floor),
    UNARY(sqrt),
    UNARY(exp),
    UNARY(log),
    UNARY(sin),
    UNARY(cos),
    UNARY(tanh),
    UNARY(erf),
    UNARY(sigmoid),
    BINARY(pow),
    BINARY(max),
    BINARY(min),
    BINARY(less),
    BINARY(less_equal),
    BINARY(equal),
    {"select", "store(out + i, op_select(load(a + i), load(b + i), splat(-0.0f)));"},
    {"dot", "store(out, op_dot(op_pair(load(a), load(b)), op_pair(splat(2), splat(-3))));"},
    {"add_dot", "{ vec sum = splat(1); ADD_DOT(sum, op_pair(load(a), load(b)), op_pair(splat(2), splat(-3)));"
                " store(out, sum); }"},
    {"load_one", "store(out, load_part(a, 1));"},
    {"load_part", "store(out, load_part(a, LANES - 1));"},
    {"load_strided", "store(out, load_strided(a, -2, 3));"},
    {"transpose_all", "load_transposed((vec(*)[1])out, LANES, a, LANES + 1, LANES);"},
    {"transpose_part", "load_transposed((vec(*)[1])out, 3, a, -5, 2);"},
    {"store_one", "store_part(out, 1, load(a));"},
    {"store_part", "store_part(out, LANES - 1, load(a));"},
    {"store_strided", "store_strided(out, -2, 3, load(a));"},
    {"load_indexed", "store(out, load_indexed(a, 1, LANES - 1, load(b), 100, 5));"},
    {"row_of", "*out = row_of(splat(*b), 5);"},
    {"keep", "store(out, keep(load(a), 3, -INF));"},
    {"fold_sum", "store(out, fold_sum(load(a)));"},
    {"fold_max", "store(out, fold_max(load(a)));"},
    {"ramp", "store(out, ramp(2000000000, -50000001));"},
    {"uniform",
     "store(out + i, uniform(splat(*a), splat(*b), ((i64)7 << 32) + 4294967000 + 3 * (i % 64), 3));"},
};

typedef struct {
  int lanes;
  Arena *arena;
  KernelCache *cache;
  void *functions[G_N_ELEMENTS(PROBES)];
} Fixture;

static int compile_probes(void **state, int lanes) {
  Fixture *fixture = g_new(Fixture, 1);
  *fixture = (Fixture){.lanes = lanes,
                       .arena = arena_create(),
                       .cache = kernel_cache_create(&C_TOOLCHAIN, NULL, &(EngineOptions){0})};
  *state = fixture;
  Program *program = empty_program(fixture->arena, (Target){.dialect = DIALECT_C, .lanes = lanes});
  for (size_t i = 0; i < G_N_ELEMENTS(PROBES); i++) {
    const char *name = arena_printf(fixture->arena, "probe_%s", PROBES[i].name);
    add_source(program, name,
               arena_printf(fixture->arena,
                            "void %s(float *RESTRICT out, const float *a, const float *b, i64 count) {\n"
                            "  for (i64 i = 0; i < count; i += LANES) %s\n}\n",
                            name, PROBES[i].body));
  }
  g_autoptr(GError) error = NULL;
  kernel_cache_load(fixture->cache, program, fixture->functions, &error);
  assert_no_error(error);
  return 0;
}

static int with_4_lanes(void **state) {
  return compile_probes(state, 4);
}
static int with_8_lanes(void **state) {
  return compile_probes(state, 8);
}
static int with_16_lanes(void **state) {
  return compile_probes(state, 16);
}
static int with_32_lanes(void **state) {
  return compile_probes(state, 32);
}

static int destroy_probes(void **state) {
  Fixture *fixture = *state;
  kernel_cache_destroy(fixture->cache);
  arena_destroy(fixture->arena);
  g_free(fixture);
  return 0;
}

static Probe *probe(const Fixture *fixture, const char *name) {
  for (size_t i = 0; i < G_N_ELEMENTS(PROBES); i++)
    if (strcmp(PROBES[i].name, name) == 0)
      return (Probe *)fixture->functions[i];
  g_assert_not_reached();
}

// Arithmetic

static double negative(double x) {
  return -x;
}
static double sigmoid(double x) {
  return 1 / (1 + exp(-x));
}
static double maximum(double a, double b) {
  return a < b ? b : a;
}
static double minimum(double a, double b) {
  return b < a ? b : a;
}
static double less(double a, double b) {
  return a < b;
}
static double less_equal(double a, double b) {
  return a <= b;
}
static double equal(double a, double b) {
  return a == b;
}
static double selected(double a, double b) {
  return a != 0 ? b : -0.0;
}

typedef struct {
  const char *name;
  double (*unary)(double);
  double (*binary)(double, double);
  double ulps, absolute; // the error may be either
  double range;          // of the arguments, or 0 for all
} Function;

#define UNDERFLOW 2e-38
static const Function FUNCTIONS[] = {
    {"neg", .unary = negative},
    {"abs", .unary = fabs},
    {"floor", .unary = floor},
    {"sqrt", .unary = sqrt, .ulps = 0.5},
    {"exp", .unary = exp, .ulps = 3, .absolute = UNDERFLOW},
    {"log", .unary = log, .ulps = 1.5},
    {"sin", .unary = sin, .absolute = 1.8e-7, .range = 1e5},
    {"sin", .unary = sin, .ulps = 2.5, .range = 3},
    {"cos", .unary = cos, .absolute = 1.8e-7, .range = 1e5},
    {"tanh", .unary = tanh, .ulps = 4},
    {"erf", .unary = erf, .ulps = 7},
    {"sigmoid", .unary = sigmoid, .ulps = 4, .absolute = UNDERFLOW},
    {"pow", .binary = pow, .ulps = 0.7, .absolute = UNDERFLOW},
    {"max", .binary = maximum},
    {"min", .binary = minimum},
    {"less", .binary = less},
    {"less_equal", .binary = less_equal},
    {"equal", .binary = equal},
    {"select", .binary = selected},
};

static const float SPECIAL[] = {0,     -0.0f,  1,        -1,        2,   -2,    3,      -3,
                                0.5f,  -0.5f,  88.7f,    88.8f,     -87, 100,   1000,   -1000,
                                1e30f, -1e30f, INFINITY, -INFINITY, NAN, 3e38f, FLT_MIN};

// In turn: of any magnitude, up to the range, and where functions do most of their bending.
static float random_argument(GRand *random, int index, double range) {
  double limit = range ? range : 100;
  double unit = g_rand_double_range(random, -1, 1);
  if (index % 3 == 0)
    return (float)copysign(exp2(g_rand_double_range(random, -125, range ? log2(range) : 127)), unit);
  return (float)(unit * (index % 3 == 1 ? limit : fmin(limit, 5)));
}

// Every pair of special values, then random ones.
static void fill_arguments(float *a, float *b, double range) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  int specials = G_N_ELEMENTS(SPECIAL);
  for (int i = 0; i < SAMPLES; i++) {
    bool special = i < specials * specials;
    a[i] = special ? SPECIAL[i % specials] : random_argument(random, i, range);
    b[i] = special ? SPECIAL[i / specials] : random_argument(random, i / 3, range);
    if (!special && i % 5 == 0)
      b[i] = roundf(b[i]);
    if (range && isfinite(a[i]) && fabsf(a[i]) > range)
      a[i] = 0;
  }
}

static bool is_close(const Function *function, float got, double exact) {
  if (isnan(exact))
    return isnan(got);
  if (function->ulps == 0 && function->absolute == 0)
    return got == exact && !signbit(got) == !signbit(exact);
  if (isinf((float)exact) || exact == 0)
    return got == (float)exact;
  return fabs(got - exact) <= fmax(function->ulps * ldexp(FLT_EPSILON, ilogb(exact)), function->absolute);
}

static void functions_agree_with_libm(void **state) {
  g_autofree float *a = g_new(float, 3 * SAMPLES);
  float *b = a + SAMPLES, *out = b + SAMPLES;
  for (const Function *function = FUNCTIONS; function < FUNCTIONS + G_N_ELEMENTS(FUNCTIONS); function++) {
    fill_arguments(a, b, function->range);
    probe(*state, function->name)(out, a, b, SAMPLES);
    for (int i = 0; i < SAMPLES; i++) {
      double exact = function->unary ? function->unary(a[i]) : function->binary(a[i], b[i]);
      if (!is_close(function, out[i], exact))
        fail_msg("%s(%.9g, %.9g) is %.9g, not %.9g", function->name, a[i], b[i], out[i], exact);
    }
  }
}

static float apply(const Fixture *fixture, const char *name, float x, float y) {
  float a[MAX_LANES] = {x}, b[MAX_LANES] = {y}, out[MAX_LANES];
  probe(fixture, name)(out, a, b, 1);
  return out[0];
}

static void limits_are_exact(void **state) {
  assert_true(apply(*state, "exp", 0, 0) == 1);
  assert_true(apply(*state, "exp", -100, 0) == 0);
  assert_true(apply(*state, "tanh", 20, 0) == 1 && apply(*state, "tanh", -INFINITY, 0) == -1);
  assert_true(apply(*state, "erf", 4.5f, 0) == 1 && apply(*state, "erf", -FLT_MAX, 0) == -1);
  assert_true(apply(*state, "sigmoid", 1000, 0) == 1 && apply(*state, "sigmoid", -1000, 0) == 0);
  assert_true(apply(*state, "pow", 2, 10) == 1024 && apply(*state, "pow", -3, 3) == -27);
  for (int power = 20; power < 128; power++) {
    assert_true(fabsf(apply(*state, "sin", ldexpf(1.3f, power), 0)) <= 1.000001f);
    assert_true(fabsf(apply(*state, "cos", ldexpf(-1.3f, power), 0)) <= 1.000001f);
  }
}

// Near 256 the numbers of bfloat16 lie 2 apart.
static void pairs_are_rounded_to_the_nearest(void **state) {
  assert_true(apply(*state, "dot", 256.9f, -257.1f) == 2 * 256 + 3 * 258);
  assert_true(apply(*state, "add_dot", 257.1f, 256.9f) == 1 + 2 * 258 - 3 * 256);
}

// Memory and lanes

// The end of a page of floats that count down to 1, after which any access faults.
static float *map_guarded(void) {
  size_t page = sysconf(_SC_PAGESIZE);
  char *start = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_int_equal(mprotect(start + page, page, PROT_NONE), 0);
  float *end = (float *)(start + page);
  for (int i = 1; i <= (int)(page / sizeof(float)); i++)
    end[-i] = (float)i;
  return end;
}

static void unmap_guarded(float *end) {
  size_t page = sysconf(_SC_PAGESIZE);
  munmap((char *)end - page, 2 * page);
}

static void partial_loads_give_zeros_and_stay_inside(void **state) {
  const Fixture *fixture = *state;
  int lanes = fixture->lanes;
  float *end = map_guarded(), one[MAX_LANES], part[MAX_LANES], strided[MAX_LANES];
  probe(fixture, "load_one")(one, end - 1, NULL, 1);
  probe(fixture, "load_part")(part, end - (lanes - 1), NULL, 1);
  probe(fixture, "load_strided")(strided, end - 1, NULL, 1);
  for (int lane = 0; lane < lanes; lane++) {
    assert_true(one[lane] == (lane == 0));
    assert_true(part[lane] == lanes - 1 - lane);
    assert_true(strided[lane] == (lane < 3 ? 1 + 2 * lane : 0));
  }
  unmap_guarded(end);
}

static void transposing_reads_only_what_it_needs(void **state) {
  const Fixture *fixture = *state;
  int lanes = fixture->lanes;
  float square[MAX_LANES * (MAX_LANES + 1)], *end = map_guarded();
  _Alignas(sizeof(float[MAX_LANES])) float all[MAX_LANES * MAX_LANES], part[MAX_LANES * MAX_LANES];
  for (size_t i = 0; i < G_N_ELEMENTS(square); i++)
    square[i] = (float)i;
  probe(fixture, "transpose_all")(all, square, NULL, 1);
  probe(fixture, "transpose_part")(part, end - 3, NULL, 1);
  for (int i = 0; i < lanes * lanes; i++) {
    int row = i / lanes, lane = i % lanes;
    assert_true(all[i] == lane * (lanes + 1) + row);
    assert_true(part[i] == (row < 3 && lane < 2 ? 3 - row + 5 * lane : 0));
  }
  unmap_guarded(end);
}

static void assert_stores(const Fixture *fixture, const char *name, int lanes, int stride) {
  float values[MAX_LANES], expected[2 * MAX_LANES], *end = map_guarded();
  float *window = end - G_N_ELEMENTS(expected), *start = end - (stride > 0 ? lanes : 1);
  memcpy(expected, window, sizeof expected);
  for (int lane = 0; lane < MAX_LANES; lane++)
    values[lane] = (float)-lane;
  for (int lane = 0; lane < lanes; lane++)
    expected[start - window + lane * stride] = values[lane];
  probe(fixture, name)(start, values, NULL, 1);
  assert_memory_equal(window, expected, sizeof expected);
  unmap_guarded(end);
}

static void partial_stores_touch_nothing_else(void **state) {
  const Fixture *fixture = *state;
  assert_stores(fixture, "store_one", 1, 1);
  assert_stores(fixture, "store_part", fixture->lanes - 1, 1);
  assert_stores(fixture, "store_strided", 3, -2);
}

static void rows_are_clamped(void **state) {
  const Fixture *fixture = *state;
  static const float ROWS[] = {2.9f, NAN, 1e30f, -0.5f, 5, 1, INFINITY, -INFINITY, 4};
  static const int CLAMPED[] = {2, 0, 4, 0, 4, 1, 4, 0, 4};
  enum { CASES = G_N_ELEMENTS(ROWS) };
  float table[500], rows[MAX_LANES], out[MAX_LANES];
  for (int i = 0; i < 500; i++)
    table[i] = (float)i;
  for (int first = 0; first < CASES; first++) {
    assert_true(apply(fixture, "row_of", 0, ROWS[first]) == CLAMPED[first]);
    for (int lane = 0; lane < MAX_LANES; lane++)
      rows[lane] = ROWS[(first + lane) % CASES];
    probe(fixture, "load_indexed")(out, table, rows, 1);
    for (int lane = 0; lane < fixture->lanes; lane++)
      assert_true(out[lane] ==
                  (lane < fixture->lanes - 1 ? lane + 100 * CLAMPED[(first + lane) % CASES] : 0));
  }
}

static void folds_reach_every_lane(void **state) {
  const Fixture *fixture = *state;
  for (int peak = 0; peak < fixture->lanes; peak++) {
    float values[MAX_LANES], sum[MAX_LANES], largest[MAX_LANES], expected_sum = 0;
    for (int lane = 0; lane < fixture->lanes; lane++) {
      values[lane] = lane == peak ? -1 : (float)(-2 - lane * lane);
      expected_sum += values[lane];
    }
    probe(fixture, "fold_sum")(sum, values, NULL, 1);
    probe(fixture, "fold_max")(largest, values, NULL, 1);
    for (int lane = 0; lane < fixture->lanes; lane++)
      assert_true(sum[lane] == expected_sum && largest[lane] == -1);
  }
}

static void lanes_know_their_numbers(void **state) {
  const Fixture *fixture = *state;
  float values[MAX_LANES] = {5, 6, 7, NAN}, kept[MAX_LANES], ramp[MAX_LANES];
  probe(fixture, "keep")(kept, values, NULL, 1);
  probe(fixture, "ramp")(ramp, NULL, NULL, 1);
  for (int lane = 0; lane < fixture->lanes; lane++) {
    assert_true(kept[lane] == (lane < 3 ? values[lane] : -INFINITY));
    assert_true(ramp[lane] == (float)(2000000000 - lane * 50000001));
  }
}

static uint32_t mix(uint32_t h) {
  h = (h ^ h >> 16) * 0x85ebca6b;
  h = (h ^ h >> 13) * 0xc2b2ae35;
  return h ^ h >> 16;
}

static void random_numbers_follow_their_definition(void **state) {
  enum { SEED = 16777215, STEP = 12345, STREAM = 7, COUNT = 64 };
  float out[COUNT];
  probe(*state, "uniform")(out, &(float){SEED}, &(float){STEP}, COUNT);
  uint32_t key = mix(mix(mix(SEED + 0x9e3779b9) ^ STREAM) + STEP);
  for (uint32_t i = 0; i < COUNT; i++) {
    uint32_t h = mix(mix((4294967000U + 3 * i) ^ key) + mix(key + 0x9e3779b9));
    assert_true(out[i] == ((h >> 9) + 0.5) * 0x1p-23);
  }
}

// Processors other than this one

// Statements that use every function of the prelude, reading `p` and writing `out`.
static const char WHOLE_VOCABULARY[] =
    "vec a = load(p), b = load_part(p + 40, 3), c = load_strided(p + 90, -3, 3);\n"
    "store(out, op_exp(a) + op_log(b) + op_sin(c) + op_cos(a) + op_tanh(a) + op_erf(a) + op_sigmoid(b));\n"
    "store(out + 32, op_pow(a, b) + op_sqrt(a) + op_floor(a) + op_abs(b) + op_max(a, op_min(b, c)));\n"
    "store(out + 64, op_select(op_less(a, b), op_equal(a, c), op_less_equal(b, splat(NOT_A_NUMBER))));\n"
    "store_part(out + 96, 3, fold_sum(a) + fold_max(keep(a, 3, -INF)) + ramp(3, 2) + uniform(a, b, 77, 1));\n"
    "store_strided(out + 128, 5, 3, load_indexed(p + row_of(a, 9), 1, 3, b, 7, 9));\n"
    "load_transposed((vec(*)[1])(out + 192), 3, p, 50, 2);\n"
    "ADD_DOT(c, op_pair(a, b), op_neg(c));\n"
    "store(out + 160, op_dot(a, c));\n";

static void assert_compiles(const char *compiler, const char *processor, int lanes) {
  g_autoptr(Arena) arena = arena_create();
  const char *source =
      arena_printf(arena, "%svoid all(float *out, const float *p) {\n%s}\n",
                   print_prelude(arena, &(Target){.dialect = DIALECT_C, .lanes = lanes}), WHOLE_VOCABULARY);
  g_autofree char *path = NULL;
  close(g_file_open_tmp("prelude-XXXXXX.c", &path, NULL));
  assert_true(g_file_set_contents(path, source, -1, NULL));
  const char *command[] = {compiler, processor, "-O1", "-Wall", "-Werror", "-S", "-o", "-", path, NULL};
  int status = -1;
  g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status,
               NULL);
  g_remove(path);
  assert_int_equal(status, 0);
}

static void gcc_compiles_for_every_vector_unit(G_GNUC_UNUSED void **state) {
  g_autofree char *gcc = g_find_program_in_path("x86_64-linux-gnu-gcc");
  if (!gcc)
    skip();
  assert_compiles(gcc, "-march=x86-64", 4);
  assert_compiles(gcc, "-march=haswell", 8);
  assert_compiles(gcc, "-march=skylake-avx512", 16);
  assert_compiles(gcc, "-march=cooperlake", 16);
}

static void clang_compiles_for_every_vector_unit(G_GNUC_UNUSED void **state) {
  g_autofree char *clang = g_find_program_in_path("clang");
  if (!clang)
    skip();
  assert_compiles(clang, "--target=aarch64-linux-gnu", 4);
#ifdef __x86_64__
  assert_compiles(clang, "-march=haswell", 8);
  assert_compiles(clang, "-march=skylake-avx512", 16);
  assert_compiles(clang, "-march=cooperlake", 16);
#endif
}

int main(void) {
  const struct CMUnitTest at_each_width[] = {
      cmocka_unit_test(functions_agree_with_libm),
      cmocka_unit_test(limits_are_exact),
      cmocka_unit_test(pairs_are_rounded_to_the_nearest),
      cmocka_unit_test(partial_loads_give_zeros_and_stay_inside),
      cmocka_unit_test(transposing_reads_only_what_it_needs),
      cmocka_unit_test(partial_stores_touch_nothing_else),
      cmocka_unit_test(rows_are_clamped),
      cmocka_unit_test(folds_reach_every_lane),
      cmocka_unit_test(lanes_know_their_numbers),
      cmocka_unit_test(random_numbers_follow_their_definition),
  };
  const struct CMUnitTest elsewhere[] = {
      cmocka_unit_test(gcc_compiles_for_every_vector_unit),
      cmocka_unit_test(clang_compiles_for_every_vector_unit),
  };
  return cmocka_run_group_tests_name("4 lanes", at_each_width, with_4_lanes, destroy_probes) +
         cmocka_run_group_tests_name("8 lanes", at_each_width, with_8_lanes, destroy_probes) +
         cmocka_run_group_tests_name("16 lanes", at_each_width, with_16_lanes, destroy_probes) +
         cmocka_run_group_tests_name("32 lanes", at_each_width, with_32_lanes, destroy_probes) +
         cmocka_run_group_tests(elsewhere, NULL, NULL);
}
