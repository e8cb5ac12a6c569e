// The vocabulary of generated C kernels, in which a `vec` is a GNU vector of LANES floats. Every `stride` and
// `lanes` is a constant at the call, so that tests of them fold away. This text is parsed for every shard of
// kernels, which is why it uses the compilers' builtins and includes no header.

// Vectors wider than the host's are passed only to static functions, where the ABI does not matter.
#pragma GCC diagnostic ignored "-Wpsabi"

typedef __INT64_TYPE__ i64;
typedef union {
  float *pointer;
  i64 integer;
} Word;

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef float unaligned_vec __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int ivec __attribute__((vector_size(4 * LANES)));
typedef unsigned uvec __attribute__((vector_size(4 * LANES)));
typedef ivec condition; // what a comparison gives: all ones in the lanes where it holds

#define RESTRICT __restrict
#define INF __builtin_inff()
#define NOT_A_NUMBER __builtin_nanf("")

#define USE_AVX512 (LANES == 16 && __AVX512F__)
#define USE_AVX (LANES == 8 && __AVX2__)
#define USE_SSE (LANES == 4 && __SSE4_1__)

#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline, unused))
#define UNROLLED _Pragma("GCC unroll 16")
// Compilers take apart, lane by lane, a vector that is wider than the host's. Doing so at every call would
// multiply the time to compile.
#if USE_AVX512 || USE_AVX || LANES == 4
#define FUNCTION INLINE
#else
#define FUNCTION OUT_OF_LINE
#endif

// EACH_LANE(F) is the list F(0), F(1), ..., F(LANES - 1).
#define EACH_OF_4(F, first) F((first)), F((first + 1)), F((first + 2)), F((first + 3))
#define EACH_OF_8(F, first) EACH_OF_4(F, first), EACH_OF_4(F, first + 4)
#define EACH_OF_16(F, first) EACH_OF_8(F, first), EACH_OF_8(F, first + 8)
#if LANES == 4
#define EACH_LANE(F) EACH_OF_4(F, 0)
#elif LANES == 8
#define EACH_LANE(F) EACH_OF_8(F, 0)
#elif LANES == 16
#define EACH_LANE(F) EACH_OF_16(F, 0)
#else
#define EACH_LANE(F) EACH_OF_16(F, 0), EACH_OF_16(F, 16)
#endif

// Lanes and bits

INLINE vec splat(float x) {
#define SAME(lane) x
  return (vec){EACH_LANE(SAME)};
}

INLINE uvec lane_numbers(void) {
#define NUMBER(lane) lane
  return (uvec){EACH_LANE(NUMBER)};
}

INLINE uvec bits_of(vec v) {
  return (uvec)v;
}
INLINE vec from_bits(uvec bits) {
  return (vec)bits;
}

// Conversions of values to and from 32-bit integers in two's complement.
INLINE uvec to_integer(vec v) {
  return (uvec) __builtin_convertvector(v, ivec);
}
INLINE vec from_integer(uvec v) {
  return __builtin_convertvector((ivec)v, vec);
}

INLINE vec choose(condition holds, vec a, vec b) {
  return (vec)((holds & (ivec)a) | (~holds & (ivec)b));
}

// Operations that are one instruction

// x86's max and min give their second operand if either is NaN, hence (b, a). The last argument of the
// AVX-512 forms keeps the current rounding mode.
FUNCTION vec op_max(vec a, vec b) {
#if USE_AVX512 && __clang__
  return __builtin_ia32_maxps512(b, a, 4);
#elif USE_AVX512
  return __builtin_ia32_maxps512_mask(b, a, a, 0xffff, 4);
#elif USE_AVX
  return __builtin_ia32_maxps256(b, a);
#elif USE_SSE
  return __builtin_ia32_maxps(b, a);
#else
  return choose(a < b, b, a);
#endif
}

FUNCTION vec op_min(vec a, vec b) {
#if USE_AVX512 && __clang__
  return __builtin_ia32_minps512(b, a, 4);
#elif USE_AVX512
  return __builtin_ia32_minps512_mask(b, a, a, 0xffff, 4);
#elif USE_AVX
  return __builtin_ia32_minps256(b, a);
#elif USE_SSE
  return __builtin_ia32_minps(b, a);
#else
  return choose(b < a, b, a);
#endif
}

FUNCTION vec op_sqrt(vec v) {
#if USE_AVX512 && __clang__
  return __builtin_ia32_sqrtps512(v, 4);
#elif USE_AVX512
  return __builtin_ia32_sqrtps512_mask(v, v, 0xffff, 4);
#elif USE_AVX
  return __builtin_ia32_sqrtps256(v);
#elif USE_SSE
  return __builtin_ia32_sqrtps(v);
#else
#define ROOT(lane) __builtin_sqrtf(v[lane])
  return (vec){EACH_LANE(ROOT)};
#endif
}

FUNCTION vec op_floor(vec v) {
  enum { DOWN_QUIETLY = 9 };
#if USE_AVX512
  return __builtin_ia32_rndscaleps_mask(v, DOWN_QUIETLY, v, 0xffff, 4);
#elif USE_AVX
  return __builtin_ia32_roundps256(v, DOWN_QUIETLY);
#elif USE_SSE
  return __builtin_ia32_roundps(v, DOWN_QUIETLY);
#else
#define FLOOR(lane) __builtin_floorf(v[lane])
  return (vec){EACH_LANE(FLOOR)};
#endif
}

INLINE vec op_abs(vec v) {
  return from_bits(bits_of(v) & 0x7fffffffu);
}

// Pairs of bfloat16 numbers

// Each is rounded to the nearest.
INLINE vec op_pair(vec low, vec high) {
  return from_bits((bits_of(low) + 0x8000u) >> 16 | ((bits_of(high) + 0x8000u) & 0xffff0000u));
}

INLINE vec op_dot(vec a, vec b) {
  return from_bits(bits_of(a) << 16) * from_bits(bits_of(b) << 16) +
         from_bits(bits_of(a) & 0xffff0000u) * from_bits(bits_of(b) & 0xffff0000u);
}

// Compilers disagree on the name and the types of this instruction's builtin.
#if USE_AVX512 && __AVX512BF16__
#define ADD_DOT(sum, a, b) __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#else
#define ADD_DOT(sum, a, b) sum += op_dot(a, b)
#endif

// Memory. Lanes from `lanes` on are loaded as zero, and their memory is not touched.

INLINE vec load(const float *p) {
  return *(const unaligned_vec *)p;
}
INLINE void store(float *p, vec v) {
  *(unaligned_vec *)p = v;
}

FUNCTION vec load_strided(const float *p, i64 stride, int lanes) {
#define LOAD(lane) lane < lanes ? p[lane * stride] : 0.0f
  return (vec){EACH_LANE(LOAD)};
}

FUNCTION void store_strided(float *p, i64 stride, int lanes, vec v) {
#define STORE(lane) (void)(lane < lanes && (p[lane * stride] = v[lane]))
  EACH_LANE(STORE);
}

FUNCTION vec load_part(const float *p, int lanes) {
  if (lanes == 1)
    return (vec){*p};
#if USE_AVX512
  return __builtin_ia32_loadups512_mask(p, (vec){0}, (1 << lanes) - 1);
#elif USE_AVX
  return __builtin_ia32_maskloadps256((const vec *)p, (ivec)lane_numbers() < lanes);
#else
  return load_strided(p, 1, lanes);
#endif
}

// AVX has a masked store too, but AMD's processors run it in microcode.
FUNCTION void store_part(float *p, int lanes, vec v) {
#if USE_AVX512
  if (lanes == 1)
    *p = v[0];
  else
    __builtin_ia32_storeups512_mask(p, v, (1 << lanes) - 1);
#else
  __builtin_memcpy(p, &v, lanes * sizeof(float));
#endif
}

// The row, rounded down and clamped to a table of `rows` rows. NaN counts as 0.
INLINE i64 clamp_row(float row, i64 rows) {
  i64 whole = row > 0.0f ? (i64)(row < 0x1p31f ? row : 0x1p31f) : 0;
  return whole < rows ? whole : rows - 1;
}

INLINE i64 row_of(vec row, i64 rows) {
  return clamp_row(row[0], rows);
}

FUNCTION vec load_indexed(const float *p, i64 stride, int lanes, vec row, i64 row_stride, i64 rows) {
  vec v = {0};
  for (int lane = 0; lane < lanes; lane++)
    v[lane] = p[lane * stride + clamp_row(row[lane], rows) * row_stride];
  return v;
}

// Across lanes

// Lane l of the result is lane INDEX(l) of a, and then b, laid end to end.
#if __clang__
#define SHUFFLE(a, b, INDEX) __builtin_shufflevector(a, b, EACH_LANE(INDEX))
#else
#define SHUFFLE(a, b, INDEX) __builtin_shuffle(a, b, (ivec){EACH_LANE(INDEX)})
#endif

// tile[row] is load_strided(p + row, stride, lanes). Each round of zips moves one bit of the row's number
// into the lane's.
OUT_OF_LINE void load_transposed(vec tile[LANES][1], int rows, const float *p, i64 stride, int lanes) {
#define ZIP_LOW(lane) lane / 2 + lane % 2 * LANES
#define ZIP_HIGH(lane) ZIP_LOW(lane) + LANES / 2
  vec v[LANES], zipped[LANES];
  UNROLLED for (int i = 0; i < LANES; i++) v[i] = i >= lanes      ? (vec){0}
                                                  : rows == LANES ? load(p + i * stride)
                                                                  : load_part(p + i * stride, rows);
  UNROLLED for (int round = 1; round < LANES; round *= 2) {
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
      zipped[2 * i] = SHUFFLE(v[i], v[i + LANES / 2], ZIP_LOW);
      zipped[2 * i + 1] = SHUFFLE(v[i], v[i + LANES / 2], ZIP_HIGH);
    }
    UNROLLED for (int i = 0; i < LANES; i++) v[i] = zipped[i];
  }
  UNROLLED for (int i = 0; i < LANES; i++) tile[i][0] = v[i];
}

#define PARTNER(lane) (lane ^ DISTANCE) % LANES

// Combines each lane with the one `distance` away, in the order of a warp's butterfly.
#define BUTTERFLY(v, combine, distance)                                                                      \
  if (distance < LANES) {                                                                                    \
    enum { DISTANCE = distance };                                                                            \
    v = combine(v, SHUFFLE(v, v, PARTNER));                                                                  \
  }
#define FOLD(v, combine)                                                                                     \
  BUTTERFLY(v, combine, 16)                                                                                  \
  BUTTERFLY(v, combine, 8) BUTTERFLY(v, combine, 4) BUTTERFLY(v, combine, 2) BUTTERFLY(v, combine, 1)

FUNCTION vec fold_sum(vec v) {
#define PLUS(a, b) a + b
  FOLD(v, PLUS);
  return v;
}

FUNCTION vec fold_max(vec v) {
  FOLD(v, op_max);
  return splat(v[0]); // a NaN makes the lanes disagree
}
