// Known answers for each function of ptx.h. On the doubles they check what stands in for it; only a real GPU
// runs the PTX itself.
#include "tests/cuda/probes.h"

enum { THREADS = CUDA_BLOCK_THREADS, WARP = 32 };

// Each warp multiplies the same fragments, which the test lays out thread by thread.
#define MMA_PROBE(function)                                                                                  \
  "const float *own_a = a + thread % 32 * 4, *own_b = b + thread % 32 * 2;"                                  \
  "unsigned left[4], right[2]; float sums[4];"                                                               \
  "for (int i = 0; i < 4; i++) left[i] = __float_as_uint(own_a[i]), sums[i] = out[4 * thread + i];"          \
  "for (int i = 0; i < 2; i++) right[i] = __float_as_uint(own_b[i]);" function "(sums, left, right);"        \
  "for (int i = 0; i < 4; i++) out[4 * thread + i] = sums[i];"

// Every third copy is not valid, and its source lies far outside the array.
#define COPY_PROBE(function, floats)                                                                         \
  "float *own = shared_memory() + " floats " * thread; bool valid = thread % 3 != 0;"                        \
  "for (int i = 0; i < " floats "; i++) own[i] = -1.0f;"                                                     \
  "__syncthreads();" function "(own, a + (valid ? " floats " * thread : 1 << 28), valid);"                   \
  "copy_commit(); copy_wait<0>(); __syncthreads();"                                                          \
  "for (int i = 255 - thread; i < 256 * " floats "; i += 256) out[i] = shared_memory()[i];"

static const struct {
  const char *name, *body;
} PROBES[] = {
    {"reverse", "shared_memory()[thread] = a[thread]; __syncthreads();"
                "out[thread] = shared_memory()[255 - thread] + (float)((size_t)shared_memory() % 16);"},
    {"copy_16", COPY_PROBE("copy_async_16", "4")},
    {"copy_4", COPY_PROBE("copy_async_4", "1")},
    {"groups",
     "float *own = shared_memory() + thread;"
     "for (int i = 0; i < 768; i += 256) copy_async_4(own + i, a + thread + i, true), copy_commit();"
     "copy_wait<2>(); out[thread] = own[0];"
     "copy_wait<1>(); out[thread + 256] = own[256];"
     "copy_commit(); copy_wait<1>(); out[thread + 512] = own[512];"},
    {"to_tf32", "out[thread] = __uint_as_float(round_tf32(a[thread]));"},
    {"to_bf16", "out[thread] = __uint_as_float(pack_bf16(a[thread], b[thread]));"},
    {"product_tf32", MMA_PROBE("mma_tf32")},
    {"product_bf16", MMA_PROBE("mma_bf16")},
};

static void count_from_one(Floats floats) {
  for (int i = 0; i < floats.count; i++)
    floats.values[i] = (float)(i + 1);
}

// ---- Shared memory

static void shared_memory_is_aligned_and_common_to_the_block(void **state) {
  float in[THREADS], out[THREADS] = {0};
  count_from_one(FLOATS(in));
  run_probe(*state, "reverse", THREADS, FLOATS(out), FLOATS(in), FLOATS(in));
  for (int i = 0; i < THREADS; i++)
    assert_true(out[i] == THREADS - i);
}

static void assert_copies(const Probes *probes, const char *name, int width) {
  float in[4 * THREADS], out[4 * THREADS] = {0};
  count_from_one(FLOATS(in));
  run_probe(probes, name, width * THREADS, FLOATS(out), FLOATS(in), FLOATS(in));
  for (int i = 0; i < width * THREADS; i++)
    assert_true(out[i] == (i / width % 3 != 0 ? in[i] : 0));
}

static void copies_bring_their_source_or_zeros(void **state) {
  assert_copies(*state, "copy_16", 4);
  assert_copies(*state, "copy_4", 1);
}

static void a_wait_completes_the_older_groups(void **state) {
  float in[3 * THREADS], out[3 * THREADS] = {0};
  count_from_one(FLOATS(in));
  run_probe(*state, "groups", 3 * THREADS, FLOATS(out), FLOATS(in), FLOATS(in));
  assert_memory_equal(out, in, sizeof in);
}

// ---- Rounding

static const struct {
  uint32_t exact, tf32, bf16;
} ROUNDINGS[] = {
    {0x3f800000, 0x3f800000, 0x3f80}, // 1
    {0x80000000, 0x80000000, 0x8000}, // -0
    {0x3f800fff, 0x3f800000, 0x3f80}, // just short of a tie in tf32
    {0x3f801000, 0x3f802000, 0x3f80}, // ties in tf32 go away from zero
    {0xbf801000, 0xbf802000, 0xbf80},
    {0x3f808000, 0x3f808000, 0x3f80}, // ties in bf16 go to the even neighbour
    {0x3f818000, 0x3f818000, 0x3f82},
    {0xbf808001, 0xbf808000, 0xbf81}, // just past a tie in bf16
    {0x3fffffff, 0x40000000, 0x4000}, // a carry into the exponent
    {0x40490fdb, 0x40490000, 0x4049}, // pi
    {0xff800000, 0xff800000, 0xff80}, // minus infinity
};
enum { CASES = G_N_ELEMENTS(ROUNDINGS) };

// A GPU's own NaN, which adding half a unit to its bits would turn into zero.
static const uint32_t GPU_NAN = 0x7fffffff;

static void tf32_is_rounded_to_the_nearest(void **state) {
  uint32_t in[THREADS] = {[CASES] = GPU_NAN}, out[THREADS] = {0};
  for (int i = 0; i < CASES; i++)
    in[i] = ROUNDINGS[i].exact;
  run_probe(*state, "to_tf32", 0, FLOATS(out), FLOATS(in), FLOATS(in));
  for (int i = 0; i < CASES; i++)
    assert_int_equal(out[i], ROUNDINGS[i].tf32);
  assert_true((out[CASES] & 0x7fffe000) > 0x7f800000);
}

static void bf16_is_rounded_to_the_nearest_and_packed(void **state) {
  uint32_t low[THREADS] = {[CASES] = GPU_NAN}, high[THREADS] = {0}, out[THREADS] = {0};
  for (int i = 0; i < CASES; i++) {
    low[i] = ROUNDINGS[i].exact;
    high[i] = ROUNDINGS[(i + 1) % CASES].exact;
  }
  run_probe(*state, "to_bf16", 0, FLOATS(out), FLOATS(low), FLOATS(high));
  for (int i = 0; i < CASES; i++)
    assert_int_equal(out[i], ROUNDINGS[(i + 1) % CASES].bf16 << 16 | ROUNDINGS[i].bf16);
  assert_true((out[CASES] & 0x7fff) > 0x7f80);
}

// ---- Tensor cores

// Whole numbers that bf16 holds exactly, with no symmetry behind which a wrong layout could hide.
static int a_element(int row, int k) {
  return (37 * row + 11 * k * k + row * k) % 101 - 50;
}
static int b_element(int column, int k) {
  return (53 * column * column + 29 * k + column * k) % 103 - 51;
}

static uint32_t bits_of(int number) {
  union {
    float value;
    uint32_t bits;
  } both = {(float)number};
  return both.bits;
}

// The operand's word with the given number along the depth, which holds one number or two.
static uint32_t word_of(int (*element)(int, int), int outer, int word, int depth) {
  if (depth == 8)
    return bits_of(element(outer, word));
  return bits_of(element(outer, 2 * word)) >> 16 | bits_of(element(outer, 2 * word + 1));
}

static void assert_multiplies(const Probes *probes, const char *name, int depth) {
  uint32_t a[WARP][4], b[WARP][2];
  for (int lane = 0; lane < WARP; lane++) {
    for (int i = 0; i < 4; i++)
      a[lane][i] = word_of(a_element, lane / 4 + i % 2 * 8, lane % 4 + i / 2 * 4, depth);
    for (int i = 0; i < 2; i++)
      b[lane][i] = word_of(b_element, lane / 4, lane % 4 + i * 4, depth);
  }
  float sums[4 * THREADS];
  count_from_one(FLOATS(sums));
  run_probe(probes, name, 0, FLOATS(sums), (Floats){(float *)a, 4 * WARP}, (Floats){(float *)b, 2 * WARP});
  for (int i = 0; i < 4 * THREADS; i++) {
    int lane = i / 4 % WARP, row = lane / 4 + i % 4 / 2 * 8, column = lane % 4 * 2 + i % 2, expected = i + 1;
    for (int k = 0; k < depth; k++)
      expected += a_element(row, k) * b_element(column, k);
    assert_true(sums[i] == expected);
  }
}

static void tensor_cores_add_the_product_to_the_sums(void **state) {
  assert_multiplies(*state, "product_tf32", 8);
  assert_multiplies(*state, "product_bf16", 16);
}

int main(void) {
  GString *source = gpu_prelude();
  for (size_t i = 0; i < G_N_ELEMENTS(PROBES); i++)
    add_probe(source, PROBES[i].name, 1, PROBES[i].body);
  g_auto(Probes) probes;
  if (!probes_open(&probes, source))
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(shared_memory_is_aligned_and_common_to_the_block, &probes),
      cmocka_unit_test_prestate(copies_bring_their_source_or_zeros, &probes),
      cmocka_unit_test_prestate(a_wait_completes_the_older_groups, &probes),
      cmocka_unit_test_prestate(tf32_is_rounded_to_the_nearest, &probes),
      cmocka_unit_test_prestate(bf16_is_rounded_to_the_nearest_and_packed, &probes),
      cmocka_unit_test_prestate(tensor_cores_add_the_product_to_the_sums, &probes),
      cmocka_unit_test_prestate(probes_compile_for_every_architecture, &probes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
