// What is written once for every target, in the terms of cpu.h or gpu_scalar.h. Nothing here branches, or
// relies on multiply-adds being fused. Polynomials are minimax fits of the relative error, each coefficient
// rounded to float before the next was fitted.

#ifdef MATH_NAMESPACE
namespace MATH_NAMESPACE {
#endif

FUNCTION vec op_neg(vec v) {
  return -v;
}
FUNCTION vec op_less(vec a, vec b) {
  return choose(a < b, splat(1.0f), splat(0.0f));
}
FUNCTION vec op_less_equal(vec a, vec b) {
  return choose(a <= b, splat(1.0f), splat(0.0f));
}
FUNCTION vec op_equal(vec a, vec b) {
  return choose(a == b, splat(1.0f), splat(0.0f));
}
FUNCTION vec op_select(vec c, vec a, vec b) {
  return choose(c != 0.0f, a, b);
}

// The first `lanes` lanes of v, and `fill` in the others.
FUNCTION vec keep(vec v, int lanes, float fill) {
  return choose(lane_numbers() < (unsigned)lanes, v, splat(fill));
}

FUNCTION uvec integer_ramp(i64 first, i64 stride) {
  return (unsigned)first + lane_numbers() * (unsigned)stride;
}
FUNCTION vec ramp(i64 first, i64 stride) {
  return from_integer(integer_ramp(first, stride));
}

// Random numbers

// The finaliser of MurmurHash3.
FUNCTION uvec mix(uvec h) {
  h = (h ^ h >> 16) * 0x85ebca6bu;
  h = (h ^ h >> 13) * 0xc2b2ae35u;
  return h ^ h >> 16;
}

// Strictly between 0 and 1. The counter holds the stream above bit 32 and the first lane's position below.
FUNCTION vec uniform(vec seed, vec step, i64 counter, i64 stride) {
  const unsigned golden_ratio = 0x9e3779b9u;
  uvec key = mix(mix(mix(to_integer(seed) + golden_ratio) ^ (unsigned)(counter >> 32)) + to_integer(step));
  uvec h = mix(mix(integer_ramp(counter, stride) ^ key) + mix(key + golden_ratio));
  return (from_integer(h >> 9) + 0.5f) * 0x1p-23f;
}

// Elementary functions

// Adding this rounds a number below 2^22 to a whole one, which the sum holds in its lowest bits.
#define ROUNDER 0x1.8p23f

// A NaN comes through.
FUNCTION vec clamp(vec x, float low, float high) {
  return op_min(op_max(x, splat(low)), splat(high));
}

// sin(x - turns * pi), negated if `parity` is odd. The first three pieces of pi have 8 bits each, so their
// products with `turns` are exact for x up to 1e5. Far beyond that, the clamp keeps the result bounded.
FUNCTION vec reduced_sin(vec x, vec turns, uvec parity) {
  vec r = x - turns * 0x1.92p1f - turns * 0x1.fcp-11f + turns * 0x1.58p-20f - turns * 1.984187e-9f;
  r = clamp(r, -2.0f, 2.0f);
  vec z = r * r; // the fit is for |r| <= 1.62
  vec p = -0.16666658f + z * (8.333025e-3f + z * (-1.9806193e-4f + z * 2.5976926e-6f));
  return from_bits(bits_of(r + r * z * p) ^ parity << 31);
}

#define ONE_OVER_PI 0.31830987f

FUNCTION vec op_sin(vec x) {
  vec rounded = x * ONE_OVER_PI + ROUNDER;
  return reduced_sin(x, rounded - ROUNDER, bits_of(rounded));
}

FUNCTION vec op_cos(vec x) {
  vec rounded = x * ONE_OVER_PI + 0.5f + ROUNDER;
  return reduced_sin(x, rounded - ROUNDER - 0.5f, bits_of(rounded));
}

#ifndef HAS_MATH_LIBRARY

#define LOG2_E 1.442695f
#define LN2_HIGH 0x1.63p-1f // of 9 bits, so that its product with an exponent is exact
#define LN2_LOW -2.1219444e-4f

// 2^(n - 1) * 2 e^r, where x = n ln 2 + r. With the exponent lowered by one, n = 128 is still finite and
// n = -126 is zero, so that the limits need no test. Results below 1.7e-38 are zero.
FUNCTION vec op_exp(vec x) {
  x = clamp(x, -87.3f, 89.0f);
  vec biased = x * LOG2_E + (ROUNDER + 126.0f);
  vec n = biased - (ROUNDER + 126.0f);
  vec r = x - n * LN2_HIGH - n * LN2_LOW;
  vec p =
      2.0f + r * (1.9999994f + r * (0.99998295f + r * (0.333353f + r * (0.083796315f + r * 0.016578967f))));
  return p * from_bits(bits_of(biased) << 23);
}

// e / (e + 2), where e = exp(2x) - 1 is formed without cancellation from 2x = n ln 2 + 2r.
FUNCTION vec op_tanh(vec x) {
  x = clamp(x, -10.0f, 10.0f);
  vec biased = x * (2.0f * LOG2_E) + (ROUNDER + 127.0f);
  vec r = x - (biased - (ROUNDER + 127.0f)) * 0.3465736f;
  vec p = 1.9999999f + r * (1.3333237f + r * (0.66667897f + r * (0.26772028f + r * 0.08877213f)));
  vec scale = from_bits(bits_of(biased) << 23);
  vec e = scale * (r * (2.0f + r * p)) + (scale - 1.0f);
  return e / (e + 2.0f);
}

// A rational fit for |x| <= 4. Past that the ratio is held, and the product runs into the clamp.
FUNCTION vec op_erf(vec x) {
  vec z = op_min(x * x, splat(16.0f));
  vec p = 0.05310173f + z * (3.8833392e-3f + z * (2.8456605e-4f + z * 1.9867869e-6f));
  vec q = 0.11534994f + z * (0.015207241f + z * (1.1855705e-3f + z * 3.742023e-5f));
  p = 1.1283791f + z * (0.19354491f + z * p);
  q = 1.0f + z * (0.50485724f + z * q);
  return clamp(x * p / q, -1.0f, 1.0f);
}

// Splits a normal positive number into 2^exponent and a mantissa between sqrt(1/2) and sqrt(2).
FUNCTION vec split_exponent(vec x, vec *exponent) {
  const unsigned root_of_half = 0x3f3504f3u;
  uvec above = bits_of(x) - root_of_half;
  *exponent = from_integer((uvec)((ivec)above >> 23));
  return from_bits((above & 0x7fffffu) + root_of_half);
}

FUNCTION condition is_positive_and_finite(vec x) {
  return (x >= 0x1p-126f) & (x < INF);
}

// Denormal numbers count as zero.
FUNCTION vec op_log(vec x) {
  vec exponent;
  vec f = split_exponent(x, &exponent) - 1.0f;
  vec p = -0.16570109f + f * (0.14916925f + f * (-0.1430936f + f * 0.087394305f));
  p = -0.4999999f + f * (0.33333948f + f * (-0.25001782f + f * (0.19962151f + f * p)));
  vec result = exponent * LN2_HIGH + (f + (f * f * p + exponent * LN2_LOW));
  vec limit = choose(x < 0.0f, splat(NOT_A_NUMBER), choose(x < 1.0f, splat(-INF), x));
  return choose(is_positive_and_finite(x), result, limit);
}

typedef double dvec __attribute__((vector_size(8 * LANES)));
#define WIDEN(v) __builtin_convertvector(v, dvec)

// The logarithm of a normal positive number to 1e-12, from the series of 2 atanh((m - 1) / (m + 1)).
FUNCTION dvec precise_log(vec x) {
  vec exponent;
  dvec m = WIDEN(split_exponent(x, &exponent));
  dvec s = (m - 1.0) / (m + 1.0), z = s * s;
  dvec series =
      2.0 + z * (2.0 / 3 + z * (2.0 / 5 + z * (2.0 / 7 + z * (2.0 / 9 + z * (2.0 / 11 + z * (2.0 / 13))))));
  return WIDEN(exponent) * 0.6931471805599453 + s * series;
}

// exp(y log x) loses as many bits as y log x has before the point. One Newton step in double precision brings
// them back, and makes powers such as 2^10 exact.
FUNCTION vec positive_pow(vec x, vec y) {
  vec estimate = op_exp(y * op_log(x));
  vec correction = __builtin_convertvector(WIDEN(y) * precise_log(x) - precise_log(estimate), vec);
  return choose(is_positive_and_finite(estimate), estimate + estimate * correction, estimate);
}

// With the special cases of C's pow; results within 1e-5 of overflow may overflow. It is so long that a call
// costs nothing beside it.
OUT_OF_LINE vec op_pow(vec x, vec y) {
  vec magnitude = op_abs(x);
  vec power = choose((magnitude == 1.0f) | (y == 0.0f), splat(1.0f), positive_pow(magnitude, y));
  condition odd = y - 2.0f * op_floor(0.5f * y) == 1.0f, whole = op_floor(y) == y;
  power = choose(odd & whole, from_bits(bits_of(power) | (bits_of(x) & 0x80000000u)), power);
  return choose((x < 0.0f) & (x > -INF) & ~whole, splat(NOT_A_NUMBER), power);
}

#endif

FUNCTION vec op_sigmoid(vec x) {
  return 1.0f / (1.0f + op_exp(-x));
}

#ifdef MATH_NAMESPACE
} // namespace MATH_NAMESPACE
#endif
