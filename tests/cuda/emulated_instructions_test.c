// Known answers for what the emulator puts in the place of hardware. With NSM_TEST_REAL_GPU=1 the same
// answers are asked of a GPU, and a disagreement means that the emulator is to be corrected. ptx_test.c has
// those for copies and rounding.
#include "tests/cuda/doubles/formats.h"
#include "tests/cuda/doubles/select.h"
#include "tests/cuda/doubles/support/rig.h"

enum { LANES = 32, THREADS = 256, MANY_PARAMETERS = 400 };

static const char KERNELS[] =
    "extern \"C\" __global__ void multiply(float *c, const unsigned *a, const unsigned *b, long long bf16) "
    "{\n"
    "  int t = threadIdx.x;\n"
    "  float sums[4] = {c[4 * t], c[4 * t + 1], c[4 * t + 2], c[4 * t + 3]};\n"
    "  unsigned left[4] = {a[4 * t], a[4 * t + 1], a[4 * t + 2], a[4 * t + 3]};\n"
    "  unsigned right[2] = {b[2 * t], b[2 * t + 1]};\n"
    "  if (bf16) mma_bf16(sums, left, right); else mma_tf32(sums, left, right);\n"
    "  ((float4 *)c)[t] = make_float4(sums[0], sums[1], sums[2], sums[3]);\n"
    "}\n"
    "extern \"C\" __global__ void shuffle(int *out) {\n"
    "  int t = threadIdx.x, *own = out + 5 * t;\n"
    "  own[0] = __shfl_sync(~0u, t, 11, 8);\n"
    "  own[1] = __shfl_xor_sync(~0u, t, 5);\n"
    "  own[2] = __shfl_down_sync(~0u, t, 3, 16);\n"
    "  own[3] = __shfl_up_sync(~0u, t, 3, 16);\n"
    "  own[4] = __ballot_sync(~0u, t % 32 < t / 32);\n"
    "}\n"
    // Group g of `size` threads sums its numbers g % 5 times over, while the others wait or do the same.
    "extern \"C\" __global__ void diverge(int *out, long long size) {\n"
    "  int t = threadIdx.x, total = 0;\n"
    "  unsigned mask = ~0u >> (32 - size) << (t % 32 & -size);\n"
    "  for (int round = 0; round < t / size % 5; round++) {\n"
    "    int sum = t;\n"
    "    for (int distance = size / 2; distance > 0; distance /= 2)\n"
    "      sum += __shfl_xor_sync(mask, sum, distance);\n"
    "    total += sum;\n"
    "    __syncwarp(mask);\n"
    "  }\n"
    "  out[t] = __shfl_xor_sync(~0u, total, 31);\n"
    "}\n";

static void append_many_parameters(GString *text) {
  g_string_append(text, "extern \"C\" __global__ void __launch_bounds__(256, 1) many(long long *out");
  for (int i = 1; i < MANY_PARAMETERS; i++)
    g_string_append_printf(text, ", long long a%d", i);
  g_string_append(text, ") {\n  *out = 0");
  for (int i = 1; i < MANY_PARAMETERS; i++)
    g_string_append_printf(text, " + %d * a%d", i, i);
  g_string_append(text, ";\n}\n");
}

static int set_up(void **state) {
  Rig *rig = *state = rig_create();
  g_autoptr(GString) text = g_string_new(KERNELS);
  append_many_parameters(text);
  g_autoptr(GBytes) cubin = rig_compile(text->str, rig_architecture(rig));
  rig_load(rig, cubin);
  return 0;
}

static int tear_down(void **state) {
  rig_destroy(*state);
  return 0;
}

// `out` is read and written. Its address is the first argument.
static void run(Rig *rig, RigLaunch launch, void *out, size_t bytes) {
  launch.arguments[0] = (int64_t)rig_allocate(rig, out, bytes);
  assert_success(rig_launch(rig, rig->stream, launch));
  assert_success(rig_read(rig, launch.arguments[0], out, bytes));
}

// ---- Tensor cores

// Where the values of each lane lie in a matrix, as the layouts of CUTLASS's mma_traits_sm80.hpp give it.
// That is another notation than the emulator's and the prelude's, so the three are unlikely to share a
// mistake. The place is the sum of each digit times its stride: the lane's digits count 4 and 8, the value's
// are bits. The matrices are (m, k), (n, k) and (m, n), each with its first index running fastest.
typedef struct {
  int lane_strides[2], value_strides[3];
} Fragment;

static const Fragment TF32_A = {{16, 1}, {8, 64}}, TF32_B = {{8, 1}, {32}};
static const Fragment BF16_A = {{32, 1}, {16, 8, 128}}, BF16_B = {{16, 1}, {8, 64}};
static const Fragment SUMS = {{32, 1}, {16, 8}};

static int place_of(const Fragment *fragment, int lane, int value) {
  int place = lane % 4 * fragment->lane_strides[0] + lane / 4 * fragment->lane_strides[1];
  for (int bit = 0; bit < 3; bit++)
    place += (value >> bit & 1) * fragment->value_strides[bit];
  return place;
}

// Whole numbers that bf16 holds exactly, so that any order of summation gives the same.
static void fill(float *matrix, int count, GRand *random) {
  for (int i = 0; i < count; i++)
    matrix[i] = (float)g_rand_int_range(random, -100, 100);
}

static int64_t distribute(Rig *rig, const float *matrix, const Fragment *fragment, int words, int per_word) {
  uint32_t registers[LANES * 4] = {0};
  for (int lane = 0; lane < LANES; lane++)
    for (int value = 0; value < words * per_word; value++) {
      int shift = per_word == 2 && value % 2 == 0 ? 16 : 0;
      registers[lane * words + value / per_word] |=
          bits_of_float(matrix[place_of(fragment, lane, value)]) >> shift;
    }
  return (int64_t)rig_allocate(rig, registers, sizeof registers);
}

static void assert_product(Rig *rig, const Fragment *of_a, const Fragment *of_b, int per_word) {
  g_autoptr(GRand) random = g_rand_new_with_seed(per_word);
  float a[16 * 16], b[8 * 16], before[LANES * 4], after[LANES * 4];
  fill(a, G_N_ELEMENTS(a), random);
  fill(b, G_N_ELEMENTS(b), random);
  fill(before, G_N_ELEMENTS(before), random);
  memcpy(after, before, sizeof after);
  int64_t left = distribute(rig, a, of_a, 4, per_word), right = distribute(rig, b, of_b, 2, per_word);
  run(rig, (RigLaunch){"multiply", 1, LANES, 0, {0, left, right, per_word == 2}}, after, sizeof after);
  for (int i = 0; i < LANES * 4; i++) {
    int place = place_of(&SUMS, i / 4, i % 4), m = place % 16, n = place / 16;
    float wanted = before[i];
    for (int k = 0; k < 8 * per_word; k++)
      wanted += a[m + 16 * k] * b[n + 8 * k];
    assert_true(after[i] == wanted);
  }
}

static void fragments_are_laid_out_as_in_cutlass(void **state) {
  assert_product(*state, &TF32_A, &TF32_B, 1);
  assert_product(*state, &BF16_A, &BF16_B, 2);
}

// ---- Warps and blocks

static void shuffles_keep_to_their_segments(void **state) {
  int out[THREADS][5] = {0};
  run(*state, (RigLaunch){"shuffle", 1, THREADS, 0, {0}}, out, sizeof out);
  for (int t = 0; t < THREADS; t++) {
    int wanted[] = {t / 8 * 8 + 3, t ^ 5, t % 16 < 13 ? t + 3 : t, t % 16 >= 3 ? t - 3 : t,
                    (1 << t / LANES) - 1};
    assert_memory_equal(out[t], wanted, sizeof wanted);
  }
}

static void groups_of_a_warp_may_diverge(void **state) {
  const char *orders[] = {"forward", "reversed", NULL};
  for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
    for (int size = 1; size <= LANES; size *= 2) {
      int out[THREADS] = {0};
      pretend("ORDER", orders[i]);
      run(*state, (RigLaunch){"diverge", 1, THREADS, 0, {0, size}}, out, sizeof out);
      for (int t = 0; t < THREADS; t++) {
        int group = (t ^ 31) / size;
        assert_int_equal(out[t], group % 5 * (group * size * size + size * (size - 1) / 2));
      }
    }
}

static void hundreds_of_arguments_arrive_in_order(void **state) {
  Rig *rig = *state;
  int64_t arguments[MANY_PARAMETERS], sum = 0, wanted = 0;
  void *parameters[MANY_PARAMETERS];
  for (int64_t i = 0; i < MANY_PARAMETERS; i++) {
    arguments[i] = i == 0 ? (int64_t)rig_allocate(rig, NULL, sizeof sum) : (i << 32) + i;
    parameters[i] = &arguments[i];
    wanted += i * arguments[i];
  }
  assert_success(rig->driver.cuLaunchKernel(rig_function(rig, "many"), 1, 1, 1, 1, 1, 1, 0, rig->stream,
                                            parameters, NULL));
  assert_success(rig_read(rig, arguments[0], &sum, sizeof sum));
  assert_int_equal(sum, wanted);
}

int main(void) {
  if (!select_gpu())
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(fragments_are_laid_out_as_in_cutlass),
      cmocka_unit_test(shuffles_keep_to_their_segments),
      cmocka_unit_test(groups_of_a_warp_may_diverge),
      cmocka_unit_test(hundreds_of_arguments_arrive_in_order),
  };
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
