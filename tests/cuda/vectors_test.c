// gpu_vector.h and gpu_scalar.h, against the definitions. A block is cut into as many vectors as fit, so that
// element i of an array is lane i % L of vector i / L.
#include "tests/cuda/probes.h"

#include <math.h>

enum { ELEMENTS = 4 * CUDA_BLOCK_THREADS, UNTOUCHED = -7 };

// In a probe's body `x` and `y` are the thread's elements of `a` and `b`, `at` is where its vector begins,
// and `put` stores the thread's elements of `out`.
static void add_vector_probe(GString *source, const char *name, int lanes, const char *body) {
  g_autofree char *full_name = g_strdup_printf("%s_%d", name, lanes);
  g_autofree char *text =
      g_strdup_printf("constexpr int L = %d; const int at = thread / (L / 4) * L;\n"
                      "[[maybe_unused]] const vec x = load<L>(a + at, L), y = load<L>(b + at, L);\n"
                      "[[maybe_unused]] auto put = [=](vec v) { store<L>(out + at, L, v); };\n%s",
                      lanes, body);
  add_probe(source, full_name, 1, text);
}

typedef struct {
  float a[ELEMENTS], b[ELEMENTS], out[ELEMENTS];
} Arrays;

static void run_vector_probe(const Probes *probes, const char *name, int lanes, Arrays *arrays) {
  g_autofree char *full_name = g_strdup_printf("%s_%d", name, lanes);
  for (int i = 0; i < ELEMENTS; i++)
    arrays->out[i] = UNTOUCHED;
  run_probe(probes, full_name, ELEMENTS, FLOATS(arrays->out), FLOATS(arrays->a), FLOATS(arrays->b));
}

// ---- Arithmetic

// X(name, in the kernel, on the host)
#define FUNCTIONS(X)                                                                                         \
  X(add, "x + y", x + y)                                                                                     \
  X(subtract, "x - y", x - y)                                                                                \
  X(multiply, "x * y", (x * y))                                                                              \
  X(divide, "x / y", x / y)                                                                                  \
  X(neg, "op_neg(x)", -x)                                                                                    \
  X(abs, "op_abs(x)", fabs(x))                                                                               \
  X(floor, "op_floor(x)", floor(x))                                                                          \
  X(sqrt, "op_sqrt(x)", sqrt(x))                                                                             \
  X(exp, "op_exp(x)", exp(x))                                                                                \
  X(log, "op_log(x)", log(x))                                                                                \
  X(sin, "op_sin(x)", sin(x))                                                                                \
  X(cos, "op_cos(x)", cos(x))                                                                                \
  X(tanh, "op_tanh(x)", tanh(x))                                                                             \
  X(erf, "op_erf(x)", erf(x))                                                                                \
  X(sigmoid, "op_sigmoid(x)", 1 / (1 + exp(-x)))                                                             \
  X(pow, "op_pow(x, y)", pow(x, y))                                                                          \
  X(max, "op_max(x, y)", x < y ? y : x)                                                                      \
  X(min, "op_min(x, y)", y < x ? y : x)                                                                      \
  X(less, "op_less(x, y)", x < y)                                                                            \
  X(less_equal, "op_less_equal(x, y)", x <= y)                                                               \
  X(equal, "op_equal(x, y)", x == y)                                                                         \
  X(select, "op_select(x, y, op_neg(y))", x != 0 ? y : -y)                                                   \
  X(limits, "op_select(x, splat(-INF), splat(NOT_A_NUMBER))", x != 0 ? -INFINITY : NAN)

#define REFERENCE(name, kernel, host)                                                                        \
  static double exact_##name(double x, G_GNUC_UNUSED double y) {                                             \
    return host;                                                                                             \
  }
FUNCTIONS(REFERENCE)

#define ENTRY(name, kernel, host) {#name, "put(" kernel ");", exact_##name},
static const struct {
  const char *name, *body;
  double (*exact)(double, double);
} ARITHMETIC[] = {FUNCTIONS(ENTRY)};

// Every pair of special values, then random ones.
static void fill_arguments(Arrays *arrays) {
  static const float special[] = {0, 1, -1, 2, -3, 0.5f, 20, -20, INFINITY, -INFINITY, NAN};
  enum { SPECIALS = G_N_ELEMENTS(special) };
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  for (int i = 0; i < ELEMENTS; i++) {
    bool is_special = i < SPECIALS * SPECIALS;
    arrays->a[i] = is_special ? special[i % SPECIALS] : (float)g_rand_double_range(random, -6, 6);
    arrays->b[i] = is_special ? special[i / SPECIALS] : (float)g_rand_double_range(random, -6, 6);
  }
}

static bool is_close(float got, double exact) {
  if (!isfinite(exact))
    return isnan(exact) ? isnan(got) : got == exact;
  return fabs(got - exact) <= 2e-7 + 5e-7 * fabs(exact);
}

static void functions_agree_with_libm_in_every_lane(void **state) {
  Arrays arrays;
  fill_arguments(&arrays);
  for (size_t f = 0; f < G_N_ELEMENTS(ARITHMETIC); f++) {
    run_vector_probe(*state, ARITHMETIC[f].name, 32, &arrays);
    for (int i = 0; i < ELEMENTS; i++) {
      double exact = ARITHMETIC[f].exact(arrays.a[i], arrays.b[i]);
      if (!is_close(arrays.out[i], exact))
        fail_msg("%s(%.9g, %.9g) is %.9g, not %.9g", ARITHMETIC[f].name, arrays.a[i], arrays.b[i],
                 arrays.out[i], exact);
    }
  }
}

// ---- Memory, lanes and teams. The results are exact.

// One element of a result: its vector begins at `at`.
typedef struct {
  const Arrays *in;
  int lanes, at, lane;
} Place;

static float own_element(Place p) {
  return p.in->a[p.at + p.lane];
}

static float after_load(Place p) {
  return p.lane < p.lanes - 4 ? own_element(p) : 0;
}
static float after_store(Place p) {
  return p.lane < p.lanes - 4 ? own_element(p) : UNTOUCHED;
}
static float after_load_strided(Place p) {
  return p.lane < p.lanes / 2 - 1 ? p.in->a[p.at + p.lanes - 4 - 2 * p.lane] : 0;
}
static float after_store_strided(Place p) {
  return p.lane > 0 ? p.in->a[p.at + p.lanes - 1 - p.lane] : UNTOUCHED;
}
static float after_keep(Place p) {
  return p.lane < p.lanes - 3 ? own_element(p) : -INFINITY;
}

static const struct {
  float row;
  int clamped;
} ROWS[] = {{2.9f, 2}, {NAN, 0},      {1e30f, 4},     {-0.5f, 0}, {5, 4},
            {1, 1},    {INFINITY, 4}, {-INFINITY, 0}, {3, 3}};
enum { ROW_CASES = G_N_ELEMENTS(ROWS) };

static float after_load_indexed(Place p) {
  return p.lane < p.lanes - 1 ? p.in->a[2 * p.lane + 100 * ROWS[(p.at + p.lane) % ROW_CASES].clamped] : 0;
}
static float after_row_of(Place p) {
  return (float)ROWS[p.at % ROW_CASES].clamped;
}

static float after_ramp(Place p) {
  return (float)(2000000000 - p.at - p.lane * 15000001);
}

static uint32_t mix(uint32_t h) {
  h = (h ^ h >> 16) * 0x85ebca6b;
  h = (h ^ h >> 13) * 0xc2b2ae35;
  return h ^ h >> 16;
}

// The position wraps around after two lanes, and must not carry into the stream.
static float after_uniform(Place p) {
  uint32_t key = mix(mix(mix(16777215 + 0x9e3779b9) ^ 7) + p.at);
  uint32_t h = mix(mix((4294967290U + 3 * p.lane) ^ key) + mix(key + 0x9e3779b9));
  return ((float)(h >> 9) + 0.5f) * 0x1p-23f;
}

// Probes with teams use two threads, four or a whole warp, and only two teams in three take part.
#define TEAMS "constexpr int M = L <= 8 ? 2 : 128 / L; if (at / (M * L) % 3 == 1) return;"
static int team_elements(Place p) {
  return p.lanes <= 8 ? 2 * p.lanes : 128;
}
static bool takes_part(Place p, int elements) {
  return p.at / elements % 3 != 1;
}

static float add(float x, float y) {
  return x + y;
}

// Combines, among the `span` elements around this one, those that lie a multiple of `apart` from it.
static float combined(Place p, float (*combine)(float, float), int span, int apart) {
  const float *first = p.in->a + p.at / span * span + p.lane % apart;
  float result = *first;
  for (int i = apart; i < span; i += apart)
    result = combine(result, first[i]);
  return takes_part(p, span) ? result : UNTOUCHED;
}

static float after_fold_sum(Place p) {
  return combined(p, add, p.lanes, 1);
}
static float after_fold_max(Place p) {
  return combined(p, fmaxf, p.lanes, 1);
}
static float after_team_sum(Place p) {
  return combined(p, add, team_elements(p), p.lanes);
}
static float after_team_max(Place p) {
  return combined(p, fmaxf, team_elements(p), p.lanes);
}
static float after_sync_team(Place p) {
  int elements = team_elements(p);
  return takes_part(p, elements) ? p.in->a[(p.at + p.lane) ^ (elements - 1)] : UNTOUCHED;
}

static const struct {
  const char *name, *body;
  float (*expected)(Place);
} LANE_PROBES[] = {
    {"load", "put(load<L>(a + at, L - 4));", after_load},
    {"store", "store<L>(out + at, L - 4, x);", after_store},
    {"load_strided", "put(load_strided<L>(a + at + L - 4, -2, L / 2 - 1));", after_load_strided},
    {"store_strided", "store_strided<L>(out + at + L - 1, -1, L - 1, x);", after_store_strided},
    {"load_indexed", "put(load_indexed<L>(a, 2, L - 1, y, 100, 5));", after_load_indexed},
    {"row_of", "put(splat((float)row_of(splat(b[at]), 5)));", after_row_of},
    {"keep", "put(keep<L>(x, L - 3, -INF));", after_keep},
    {"ramp", "put(ramp<L>(2000000000 - at, -15000001));", after_ramp},
    {"uniform", "put(uniform<L>(splat(16777215.0f), splat((float)at), ((i64)7 << 32) + 4294967290, 3));",
     after_uniform},
    {"fold_sum", "if (at / L % 3 != 1) put(fold_sum<L>(x));", after_fold_sum},
    {"fold_max", "if (at / L % 3 != 1) put(fold_max<L>(x));", after_fold_max},
    {"team_sum", TEAMS "put(team_sum<L, M>(x));", after_team_sum},
    {"team_max", TEAMS "put(team_max<L, M>(x));", after_team_max},
    {"sync_team",
     TEAMS "store<L>(shared_memory() + at, L, x); sync_team<M * L / 4>();"
           "put(load_strided<L>(shared_memory() + (at ^ (M * L - 1)), -1, L));",
     after_sync_team},
};
static const int WIDTHS[] = {4, 8, 32, 128};

static void lanes_follow_their_definitions(void **state) {
  Arrays arrays;
  for (int i = 0; i < ELEMENTS; i++) {
    arrays.a[i] = (float)(-10 - i * 389 % ELEMENTS); // all different, and below any zero that might slip in
    arrays.b[i] = ROWS[i % ROW_CASES].row;
  }
  for (size_t p = 0; p < G_N_ELEMENTS(LANE_PROBES); p++)
    for (size_t w = 0; w < G_N_ELEMENTS(WIDTHS); w++) {
      int lanes = WIDTHS[w];
      run_vector_probe(*state, LANE_PROBES[p].name, lanes, &arrays);
      for (int i = 0; i < ELEMENTS; i++) {
        float expected = LANE_PROBES[p].expected((Place){&arrays, lanes, i - i % lanes, i % lanes});
        if (arrays.out[i] != expected)
          fail_msg("%s<%d>: element %d is %.9g, not %.9g", LANE_PROBES[p].name, lanes, i, arrays.out[i],
                   expected);
      }
    }
}

static void threads_agree_on_a_maximum_of_nan_and_zeros(void **state) {
  static const float awkward[] = {0.0f, -0.0f, NAN, -1, -0.0f};
  Arrays arrays = {0};
  for (int i = 0; i < ELEMENTS; i++)
    arrays.a[i] = awkward[i % G_N_ELEMENTS(awkward)];
  run_vector_probe(*state, "fold_max", 32, &arrays);
  for (int i = 0; i < ELEMENTS; i++)
    assert_memory_equal(&arrays.out[i], &arrays.out[i - i % 32], sizeof(float));
  run_vector_probe(*state, "team_max", 32, &arrays);
  for (int i = 0; i < ELEMENTS; i++)
    assert_memory_equal(&arrays.out[i], &arrays.out[i - i % 128 + i % 32], sizeof(float));
}

int main(void) {
  GString *source = gpu_prelude();
  for (size_t f = 0; f < G_N_ELEMENTS(ARITHMETIC); f++)
    add_vector_probe(source, ARITHMETIC[f].name, 32, ARITHMETIC[f].body);
  for (size_t p = 0; p < G_N_ELEMENTS(LANE_PROBES); p++)
    for (size_t w = 0; w < G_N_ELEMENTS(WIDTHS); w++)
      add_vector_probe(source, LANE_PROBES[p].name, WIDTHS[w], LANE_PROBES[p].body);
  g_auto(Probes) probes;
  if (!probes_open(&probes, source))
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(functions_agree_with_libm_in_every_lane, &probes),
      cmocka_unit_test_prestate(lanes_follow_their_definitions, &probes),
      cmocka_unit_test_prestate(threads_agree_on_a_maximum_of_nan_and_zeros, &probes),
      cmocka_unit_test_prestate(probes_compile_for_every_architecture, &probes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
