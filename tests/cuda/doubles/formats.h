// The operands of tensor cores: float32 with 10 (tf32) or 7 (bf16) of its 23 bits of fraction.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

static const uint32_t TF32_BITS = 0xffffe000, BF16_BITS = 0xffff0000, CANONICAL_NAN = 0x7fffffff;

static inline uint32_t bits_of_float(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// To the nearest, and away from zero on a tie: cvt.rna.
static inline uint32_t nearest_tf32(float value) {
  return (isnan(value) ? CANONICAL_NAN : bits_of_float(value) + 0x1000) & TF32_BITS;
}

// To the nearest, and to the even one on a tie: cvt.rn. The result is in the high half.
static inline uint32_t nearest_bf16(float value) {
  uint32_t bits = bits_of_float(value);
  return (isnan(value) ? CANONICAL_NAN : bits + 0x7fff + (bits >> 16 & 1)) & BF16_BITS;
}
