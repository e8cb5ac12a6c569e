// The vocabulary of generated CUDA kernels, in which a `vec` is one float in each thread of a warp. All
// threads of a warp make the same calls. NVRTC has no standard headers, so this includes none.

typedef long long i64;
typedef float vec;
typedef unsigned uvec;
typedef bool condition;

#define RESTRICT __restrict__
#define INF __uint_as_float(0x7f800000u)
#define NOT_A_NUMBER __uint_as_float(0x7fc00000u)

#define FUNCTION __device__ __forceinline__

// Lanes and bits

FUNCTION vec splat(float x) {
  return x;
}
FUNCTION int own_lane() {
  return threadIdx.x % LANES;
}
FUNCTION uvec lane_numbers() {
  return own_lane();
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

// Memory. Lanes from `lanes` on are loaded as zero, and their memory is not touched.

FUNCTION vec load_strided(const float *p, i64 stride, int lanes) {
  return own_lane() < lanes ? p[own_lane() * stride] : 0.0f;
}

// Kernels expect what a vector store gives: it follows every lane's earlier loads and precedes their later
// ones. A warp's threads promise that only across __syncwarp.
FUNCTION void store_strided(float *p, i64 stride, int lanes, vec v) {
  __syncwarp();
  if (own_lane() < lanes)
    p[own_lane() * stride] = v;
  __syncwarp();
}

FUNCTION vec load(const float *p) {
  return load_strided(p, 1, LANES);
}
FUNCTION vec load_part(const float *p, int lanes) {
  return load_strided(p, 1, lanes);
}
FUNCTION void store(float *p, vec v) {
  store_strided(p, 1, LANES, v);
}
FUNCTION void store_part(float *p, int lanes, vec v) {
  store_strided(p, 1, lanes, v);
}

// The row, rounded down and clamped to a table of `rows` rows. NaN counts as 0.
FUNCTION i64 row_of(vec row, i64 rows) {
  i64 whole = (unsigned)fminf(fmaxf(row, 0.0f), 0x1p31f);
  return whole < rows ? whole : rows - 1;
}

FUNCTION vec load_indexed(const float *p, i64 stride, int lanes, vec row, i64 row_stride, i64 rows) {
  return load_strided(p + row_of(row, rows) * row_stride, stride, lanes);
}

// Across lanes

#define WHOLE_WARP 0xffffffffu

FUNCTION vec fold_sum(vec v) {
  for (int distance = LANES / 2; distance > 0; distance /= 2)
    v += __shfl_xor_sync(WHOLE_WARP, v, distance);
  return v;
}

FUNCTION vec fold_max(vec v) {
  for (int distance = LANES / 2; distance > 0; distance /= 2)
    v = op_max(v, __shfl_xor_sync(WHOLE_WARP, v, distance));
  return __shfl_sync(WHOLE_WARP, v, 0); // a NaN makes the lanes disagree
}
