// gpu_tile.h over a table of shapes, layouts and precisions, against sums in double precision.
#include "tests/cuda/doubles/formats.h"
#include "tests/cuda/probes.h"

typedef enum {
  DEPTH_RUNS,   // a matrix that is contiguous along the depth, with aligned lines
  OUTER_RUNS,   // the same along the rows of a or the columns of b
  DEPTH_FIRST,  // a matrix that is contiguous along the depth, with lines of an odd length
  OUTER_FIRST,  // the same along the other axis
  CHANNEL_RUNS, // the 3 x 3 patches of an image with 8 channels last; the depth goes through a patch
  PATCH_RUNS,   // its transpose, as in the gradient of a convolution's weights
  FLIPPED,      // the patches of an image with channels first, each read backwards
} Layout;

enum { A_SHARED = 1, B_SHARED = 2, ROOMY = 4 }; // ROOMY: twice the least scratch

typedef struct {
  int rows, columns, depth;
  Layout a, b;
  Precision precision;
  int flags;
} Case;

#define F32 PRECISION_F32
#define TF32 PRECISION_TF32
#define BF16 PRECISION_BF16
static const Case CASES[] = {
    // The largest tiles, where registers are scarce
    {128, 128, 80, DEPTH_RUNS, OUTER_RUNS, F32, 0},
    {128, 128, 200, OUTER_RUNS, DEPTH_RUNS, TF32, 0},
    {127, 125, 37, DEPTH_FIRST, OUTER_FIRST, BF16, 0},
    {125, 127, 21, OUTER_FIRST, DEPTH_FIRST, F32, 0},
    {128, 64, 64, DEPTH_RUNS, DEPTH_RUNS, F32, 0},
    {128, 64, 45, FLIPPED, DEPTH_FIRST, F32, ROOMY},
    {128, 64, 72, CHANNEL_RUNS, OUTER_RUNS, TF32, ROOMY},
    {126, 63, 45, FLIPPED, OUTER_FIRST, TF32, 0},
    {64, 128, 50, OUTER_RUNS, OUTER_RUNS, BF16, 0},
    // Extents that leave warps over, or fragments of odd lengths
    {48, 104, 20, DEPTH_RUNS, DEPTH_RUNS, F32, 0},
    {48, 104, 36, DEPTH_FIRST, OUTER_FIRST, TF32, 0},
    {80, 88, 19, OUTER_FIRST, DEPTH_FIRST, F32, 0},
    {100, 24, 33, OUTER_RUNS, OUTER_RUNS, BF16, ROOMY},
    {72, 44, 90, PATCH_RUNS, OUTER_RUNS, F32, ROOMY},
    {33, 40, 100, DEPTH_RUNS, OUTER_RUNS, TF32, ROOMY},
    // Next to nothing along an axis
    {1, 1, 1, DEPTH_FIRST, OUTER_FIRST, F32, 0},
    {1, 1, 1, OUTER_FIRST, DEPTH_FIRST, BF16, 0},
    {1, 128, 32, DEPTH_RUNS, OUTER_RUNS, F32, 0},
    {128, 1, 16, DEPTH_RUNS, DEPTH_RUNS, TF32, 0},
    {64, 64, 3, DEPTH_FIRST, OUTER_RUNS, F32, 0},
    {64, 64, 32, DEPTH_RUNS, DEPTH_RUNS, BF16, ROOMY},
    // Small tiles with long depths: through slabs, then straight from global memory
    {16, 16, 1001, OUTER_RUNS, OUTER_RUNS, F32, ROOMY},
    {13, 3, 500, DEPTH_RUNS, DEPTH_RUNS, F32, ROOMY},
    {32, 32, 333, DEPTH_FIRST, FLIPPED, F32, 0},
    {16, 8, 300, OUTER_FIRST, DEPTH_FIRST, TF32, ROOMY},
    {32, 32, 1001, OUTER_RUNS, OUTER_RUNS, TF32, 0},
    {15, 7, 2000, DEPTH_RUNS, DEPTH_RUNS, BF16, 0},
    {72, 12, 256, PATCH_RUNS, DEPTH_RUNS, BF16, 0},
    {30, 64, 132, DEPTH_RUNS, OUTER_RUNS, TF32, 0},
    // Operands in shared memory
    {64, 64, 64, DEPTH_RUNS, OUTER_RUNS, F32, A_SHARED},
    {61, 64, 100, DEPTH_RUNS, DEPTH_RUNS, TF32, A_SHARED},
    {64, 36, 27, DEPTH_FIRST, OUTER_RUNS, BF16, B_SHARED},
    {128, 64, 20, DEPTH_RUNS, DEPTH_RUNS, F32, A_SHARED | B_SHARED},
    {12, 20, 203, OUTER_RUNS, OUTER_RUNS, F32, A_SHARED | B_SHARED},
    {50, 30, 72, CHANNEL_RUNS, DEPTH_RUNS, BF16, A_SHARED | B_SHARED},
    {40, 21, 50, OUTER_FIRST, DEPTH_FIRST, TF32, A_SHARED | B_SHARED},
};
enum { CASE_COUNT = G_N_ELEMENTS(CASES), ROUNDS = 2 };

static int pitch_of(const Case *tile) {
  return round_up(tile->columns, 8) + 4;
}
static int result_floats(const Case *tile) {
  return round_up(tile->rows, 16) * pitch_of(tile);
}
static int scratch_floats(const Case *tile) {
  int slabs = 2 * 20 * (round_up(tile->rows, 16) + round_up(tile->columns, 8) + 16);
  return MAX(result_floats(tile), slabs) * (tile->flags & ROOMY ? 2 : 1);
}

// ---- Operands

// An index's offset is the sum of its digits' steps. The last digit in use has the base 0, and takes the
// rest.
typedef struct {
  int base, step;
} Digit;
enum { DIGITS = 3 };

typedef struct {
  Digit outer[DIGITS], depth[DIGITS];
  const char *run;
  bool depth_first;
  int origin, floats; // where index zero lies in the array, and the array's size
} Operand;

static int offset_of(const Digit *digits, int index) {
  if (digits->base == 0)
    return index * digits->step;
  return index % digits->base * digits->step + offset_of(digits + 1, index / digits->base);
}

static int place_of(const Operand *operand, int outer, int k) {
  return operand->origin + offset_of(operand->outer, outer) + offset_of(operand->depth, k);
}

// Lines have gaps between them. Images are 10 patches wide.
static Operand lay_out(Layout layout, int extent, int depth) {
  switch (layout) {
  case DEPTH_RUNS:
    return (Operand){{{0, depth + 4}}, {{0, 1}}, .run = "ALONG_DEPTH"};
  case OUTER_RUNS:
    return (Operand){{{0, 1}}, {{0, extent + 4}}, .run = "ALONG_OUTER"};
  case DEPTH_FIRST:
    return (Operand){{{0, (depth + 1) | 1}}, {{0, 1}}, .run = "SCATTERED", .depth_first = true};
  case OUTER_FIRST:
    return (Operand){{{0, 1}}, {{0, (extent + 1) | 1}}, .run = "SCATTERED"};
  case CHANNEL_RUNS:
    return (Operand){{{10, 12}, {0, 144}}, {{8, 1}, {3, 12}, {0, 144}}, .run = "ALONG_DEPTH"};
  case PATCH_RUNS:
    return (Operand){{{8, 1}, {3, 12}, {0, 144}}, {{10, 12}, {0, 144}}, .run = "ALONG_OUTER"};
  case FLIPPED:
    return (Operand){{{10, 1}, {0, 13}}, {{3, -1}, {3, -13}, {0, 201}}, .run = "SCATTERED", .origin = 28};
  }
  g_assert_not_reached();
}

static Operand describe(Layout layout, int extent, int depth) {
  Operand operand = lay_out(layout, extent, depth);
  for (int outer = 0; outer < extent; outer++)
    for (int k = 0; k < depth; k++)
      operand.floats = MAX(operand.floats, place_of(&operand, outer, k) + 1);
  return operand;
}

// All that is not an element is NaN.
static float *random_elements(GRand *random, const Operand *operand, int extent, int depth) {
  float *values = g_new(float, operand->floats);
  for (int i = 0; i < operand->floats; i++)
    values[i] = NAN;
  for (int outer = 0; outer < extent; outer++)
    for (int k = 0; k < depth; k++)
      values[place_of(operand, outer, k)] = (float)g_rand_double_range(random, -1, 1);
  return values;
}

// ---- Kernels

static void print_offset(GString *out, const char *name, const Digit *digit) {
  g_string_append_printf(out, "  static __device__ int %s(int i) { return ", name);
  int below = 1;
  for (; digit->base != 0; below *= digit->base, digit++)
    g_string_append_printf(out, "i / %d %% %d * %d + ", below, digit->base, digit->step);
  g_string_append_printf(out, "i / %d * %d; }\n", below, digit->step);
}

static void print_product(GString *out, int number, const Operand *a, const Operand *b) {
  static const char *const precisions[] = {[F32] = "F32", [TF32] = "TF32", [BF16] = "BF16"};
  const Case *tile = &CASES[number];
  g_string_append_printf(
      out,
      "struct Product%d {\n"
      "  static constexpr int rows = %d, columns = %d, depth = %d, pitch = %d, scratch_floats = %d;\n"
      "  static constexpr Run a_run = %s, b_run = %s;\n"
      "  static constexpr bool a_depth_first = %d, b_depth_first = %d, a_shared = %d, b_shared = %d;\n"
      "  static constexpr Precision precision = %s;\n",
      number, tile->rows, tile->columns, tile->depth, pitch_of(tile), scratch_floats(tile), a->run, b->run,
      a->depth_first, b->depth_first, !!(tile->flags & A_SHARED), !!(tile->flags & B_SHARED),
      precisions[tile->precision]);
  print_offset(out, "a_row", a->outer);
  print_offset(out, "a_depth", a->depth);
  print_offset(out, "b_column", b->outer);
  print_offset(out, "b_depth", b->depth);
  g_string_append(out, "};\n");
}

static int shared_floats(const Case *tile, int flag, const Operand *operand) {
  return tile->flags & flag ? round_up(operand->floats, 4) : 0;
}

static void print_move_to_shared(GString *out, const char *name, const Operand *operand) {
  g_string_append_printf(out,
                         "for (int i = thread; i < %d; i += 256) scratch[i] = %s[i];\n"
                         "%s = scratch, scratch += %d;\n",
                         operand->floats, name, name, (int)round_up(operand->floats, 4));
}

// The scratch ends where shared memory does, and the kernel has no barrier of its own.
static void print_case(GString *out, int number) {
  const Case *tile = &CASES[number];
  Operand a = describe(tile->a, tile->rows, tile->depth), b = describe(tile->b, tile->columns, tile->depth);
  print_product(out, number, &a, &b);
  g_autoptr(GString) body =
      g_string_new("float *scratch = shared_memory();\nconst float *left = a, *right = b;\n");
  if (tile->flags & A_SHARED)
    print_move_to_shared(body, "left", &a);
  if (tile->flags & B_SHARED)
    print_move_to_shared(body, "right", &b);
  g_string_append_printf(body,
                         "#pragma unroll 1\n"
                         "for (int round = 0; round < %d; round++, out += %d) {\n"
                         "  tile_product<Product%d>(left + %d, right + %d, scratch);\n"
                         "#pragma unroll 1\n"
                         "  for (int i = thread; i < %d; i += 256) out[i] = scratch[i];\n"
                         "}",
                         ROUNDS, result_floats(tile), number, a.origin, b.origin, result_floats(tile));
  g_autofree char *name = g_strdup_printf("tile%d", number);
  add_probe(out, name, MIN(tile->rows, tile->columns) <= 64 ? 2 : 1, body->str);
}

// ---- Results

static double rounded(float value, Precision precision) {
  return precision == F32 ? value
                          : float_of_bits(precision == TF32 ? nearest_tf32(value) : nearest_bf16(value));
}

typedef struct {
  const Case *tile;
  Operand a, b;
  const float *a_values, *b_values;
} Inputs;

// The tolerance is far below what rounding the operands in another way would cost. The padding has to be
// zero: anything else was read from outside an operand.
static void assert_element(const Inputs *inputs, int row, int column, float got) {
  const Case *tile = inputs->tile;
  double sum = 0, magnitude = 0;
  for (int k = 0; row < tile->rows && column < tile->columns && k < tile->depth; k++) {
    double term = rounded(inputs->a_values[place_of(&inputs->a, row, k)], tile->precision) *
                  rounded(inputs->b_values[place_of(&inputs->b, column, k)], tile->precision);
    sum += term;
    magnitude += fabs(term);
  }
  if (!(fabs(got - sum) <= 2e-6 * magnitude))
    fail_msg("%d x %d x %d: (%d, %d) is %.9g, not %.9g", tile->rows, tile->columns, tile->depth, row, column,
             got, sum);
}

// `results` holds one tile after another, all of which must have the same bits.
static void assert_results(const Inputs *inputs, const float *results, int count) {
  const Case *tile = inputs->tile;
  int pitch = pitch_of(tile), columns = round_up(tile->columns, 8);
  for (int row = 0; row < round_up(tile->rows, 16); row++) {
    const float *line = results + row * pitch;
    for (int column = 0; column < columns; column++)
      assert_element(inputs, row, column, line[column]);
    for (int i = 1; i < count; i++)
      if (memcmp((const void *)line, line + i * result_floats(tile), columns * sizeof(float)) != 0)
        fail_msg("%d x %d x %d: row %d differs in run %d", tile->rows, tile->columns, tile->depth, row, i);
  }
}

static void assert_case(const Probes *probes, int number) {
  static const char *const orders[] = {"forward", "reversed", "1"};
  enum { ORDERS = G_N_ELEMENTS(orders) };
  const Case *tile = &CASES[number];
  Operand a = describe(tile->a, tile->rows, tile->depth), b = describe(tile->b, tile->columns, tile->depth);
  g_autoptr(GRand) random = g_rand_new_with_seed(number);
  g_autofree float *a_values = random_elements(random, &a, tile->rows, tile->depth);
  g_autofree float *b_values = random_elements(random, &b, tile->columns, tile->depth);

  int out_floats = ROUNDS * result_floats(tile);
  int shared = shared_floats(tile, A_SHARED, &a) + shared_floats(tile, B_SHARED, &b) + scratch_floats(tile);
  g_autofree float *results = g_new0(float, ORDERS *out_floats);
  g_autofree char *name = g_strdup_printf("tile%d", number);
  for (int i = 0; i < ORDERS; i++) {
    pretend("ORDER", orders[i]);
    run_probe(probes, name, shared, (Floats){results + i * out_floats, out_floats},
              (Floats){a_values, a.floats}, (Floats){b_values, b.floats});
  }
  assert_results(&(Inputs){tile, a, b, a_values, b_values}, results, ORDERS * ROUNDS);
}

static void products_are_right_and_repeat_in_any_order_of_threads(void **state) {
  for (int number = 0; number < CASE_COUNT; number++)
    assert_case(*state, number);
}

int main(void) {
  GString *source = gpu_prelude();
  for (int number = 0; number < CASE_COUNT; number++)
    print_case(source, number);
  g_auto(Probes) probes;
  if (!probes_open(&probes, source))
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(products_are_right_and_repeat_in_any_order_of_threads, &probes),
      cmocka_unit_test_prestate(probes_compile_for_every_architecture, &probes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
