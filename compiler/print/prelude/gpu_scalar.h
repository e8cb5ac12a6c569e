// The terms in which math.h is written, for a vector of one lane. gpu_vector.h applies the result to each of
// a thread's floats. NVRTC has no standard headers, so the GPU's prelude includes none.

typedef long long i64;

#define RESTRICT __restrict__
#define INF __uint_as_float(0x7f800000u)
#define NOT_A_NUMBER __uint_as_float(0x7fc00000u)

#define FUNCTION __device__ __forceinline__

#define MATH_NAMESPACE scalar
namespace scalar {

typedef float vec;
typedef unsigned uvec;
typedef bool condition;

// Lanes and bits

FUNCTION vec splat(float x) {
  return x;
}
FUNCTION uvec lane_numbers() {
  return 0;
}

FUNCTION uvec bits_of(vec v) {
  return __float_as_uint(v);
}
FUNCTION vec from_bits(uvec bits) {
  return __uint_as_float(bits);
}

// Conversions of values to and from 32-bit integers in two's complement.
FUNCTION uvec to_integer(vec v) {
  return (int)v;
}
FUNCTION vec from_integer(uvec v) {
  return (float)(int)v;
}

FUNCTION vec choose(condition holds, vec a, vec b) {
  return holds ? a : b;
}

// Arithmetic

// Unlike fmaxf and fminf, these let a NaN in `a` through.
FUNCTION vec op_max(vec a, vec b) {
  return a < b ? b : a;
}
FUNCTION vec op_min(vec a, vec b) {
  return b < a ? b : a;
}
FUNCTION vec op_sqrt(vec v) {
  return sqrtf(v);
}
FUNCTION vec op_floor(vec v) {
  return floorf(v);
}
FUNCTION vec op_abs(vec v) {
  return fabsf(v);
}

// CUDA's versions of these use the special function unit. Its sinf and cosf are left out: their reduction of
// large arguments needs local memory and double precision.
#define HAS_MATH_LIBRARY
FUNCTION vec op_exp(vec x) {
  return expf(x);
}
FUNCTION vec op_log(vec x) {
  return logf(x);
}
FUNCTION vec op_tanh(vec x) {
  return tanhf(x);
}
FUNCTION vec op_erf(vec x) {
  return erff(x);
}
FUNCTION vec op_pow(vec x, vec y) {
  return powf(x, y);
}

// The row, rounded down and clamped to a table of `rows` rows. NaN counts as 0.
FUNCTION int row_of(vec row, int rows) {
  unsigned whole = (unsigned)fminf(fmaxf(row, 0.0f), 0x1p31f);
  return whole < (unsigned)rows ? (int)whole : rows - 1;
}

} // namespace scalar
