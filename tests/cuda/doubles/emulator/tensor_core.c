// mma.sync.aligned.row.col in the shapes m16n8k8 (tf32) and m16n8k16 (bf16). Lane 4 g + t holds of A the rows
// g and g + 8, of B the column g, and of both the words t and t + 4 along the depth; a word is one tf32 or
// two neighbouring bf16. Of the sums it holds the columns 2 t and 2 t + 1 of the same rows.
//
// Products are exact, as on a GPU. They are added in float32 and rounded to the nearest, where a GPU keeps a
// few more bits and truncates.
#include "tests/cuda/doubles/emulator/block.h"
#include "tests/cuda/doubles/formats.h"

enum { ROWS = 16, COLUMNS = 8, DEPTH_WORDS = 8 };

typedef struct {
  float *sums;
  const unsigned *a, *b;
} Fragments;

typedef struct {
  uint32_t a[ROWS][DEPTH_WORDS], b[DEPTH_WORDS][COLUMNS];
  float sums[ROWS][COLUMNS];
} Tile;

static void gather(Tile *tile, void *const operands[WARP_LANES]) {
  for (int lane = 0; lane < WARP_LANES; lane++) {
    const Fragments *own = operands[lane];
    int g = lane / 4, t = lane % 4;
    for (int i = 0; i < 4; i++) {
      tile->a[g + 8 * (i % 2)][t + 4 * (i / 2)] = own->a[i];
      tile->sums[g + 8 * (i / 2)][2 * t + i % 2] = own->sums[i];
    }
    for (int i = 0; i < 2; i++)
      tile->b[t + 4 * i][g] = own->b[i];
  }
}

static void scatter(const Tile *tile, void *const operands[WARP_LANES]) {
  for (int lane = 0; lane < WARP_LANES; lane++)
    for (int i = 0; i < 4; i++)
      ((Fragments *)operands[lane])->sums[i] = tile->sums[lane / 4 + 8 * (i / 2)][2 * (lane % 4) + i % 2];
}

// Adds the products of the numbers that are in each word as `word << shift & bits`. It stays within the tile,
// and checking that it does would cost more than all the rest of an emulated product.
__attribute__((no_sanitize("address", "undefined"))) static void accumulate(Tile *tile, int shift,
                                                                            uint32_t bits) {
  typedef uint32_t Words __attribute__((vector_size(4 * COLUMNS), aligned(4), may_alias));
  typedef float Floats __attribute__((vector_size(4 * COLUMNS), aligned(4), may_alias));
  for (int k = 0; k < DEPTH_WORDS; k++) {
    Floats b = (Floats)(*(const Words *)tile->b[k] << shift & bits);
    for (int row = 0; row < ROWS; row++) {
      union {
        uint32_t bits;
        float value;
      } a = {tile->a[row][k] << shift & bits};
      *(Floats *)tile->sums[row] += a.value * b;
    }
  }
}

// The hardware ignores the bits that tf32 lacks, so an operand that was not rounded is truncated.
static void multiply_tf32(G_GNUC_UNUSED unsigned mask, void *const operands[WARP_LANES]) {
  Tile tile;
  gather(&tile, operands);
  accumulate(&tile, 0, TF32_BITS);
  scatter(&tile, operands);
}

static void multiply_bf16(G_GNUC_UNUSED unsigned mask, void *const operands[WARP_LANES]) {
  Tile tile;
  gather(&tile, operands);
  accumulate(&tile, 16, BF16_BITS);
  accumulate(&tile, 0, BF16_BITS);
  scatter(&tile, operands);
}

void emulated_mma_tf32(float *sums, const unsigned *a, const unsigned *b, int line) {
  static const WarpOperation mma = {"mma", multiply_tf32};
  meet_warp(&mma, ~0U, &(Fragments){sums, a, b}, line);
}

void emulated_mma_bf16(float *sums, const unsigned *a, const unsigned *b, int line) {
  static const WarpOperation mma = {"mma", multiply_bf16};
  meet_warp(&mma, ~0U, &(Fragments){sums, a, b}, line);
}

unsigned emulated_round_tf32(float value) {
  return nearest_tf32(value);
}

unsigned emulated_pack_bf16(float low, float high) {
  return nearest_bf16(high) | nearest_bf16(low) >> 16;
}
