// The vocabulary of generated CUDA kernels. A vector of L lanes (4, 8, ..., 128) belongs to a group of L / 4
// neighbouring threads, each of which holds four consecutive lanes in a `vec`: 16 bytes, the widest access to
// memory. A team is M groups side by side that share out a reduction. Groups and teams are aligned to their
// size and lie within one warp. Every `stride` and `lanes` is a constant at the call, so that tests of them
// fold away.

struct vec {
  float x, y, z, w;
};

FUNCTION vec splat(float x) {
  return {x, x, x, x};
}

// The number of the lane in this thread's `x`.
template <int L> FUNCTION int first_lane() {
  static_assert(L >= 4 && L <= 128 && (L & (L - 1)) == 0, "a group is a power of two of a warp's threads");
  return (int)(threadIdx.x % (L / 4) * 4);
}

// Arithmetic

#define INFIX(sign)                                                                                          \
  FUNCTION vec operator sign(vec a, vec b) {                                                                 \
    return {a.x sign b.x, a.y sign b.y, a.z sign b.z, a.w sign b.w};                                         \
  }
#define UNARY(name)                                                                                          \
  FUNCTION vec name(vec a) {                                                                                 \
    return {scalar::name(a.x), scalar::name(a.y), scalar::name(a.z), scalar::name(a.w)};                     \
  }
#define BINARY(name)                                                                                         \
  FUNCTION vec name(vec a, vec b) {                                                                          \
    return {scalar::name(a.x, b.x), scalar::name(a.y, b.y), scalar::name(a.z, b.z), scalar::name(a.w, b.w)}; \
  }

INFIX(+)
INFIX(-)
INFIX(*)
INFIX(/)
UNARY(op_neg)
UNARY(op_abs)
UNARY(op_floor)
UNARY(op_sqrt)
UNARY(op_exp)
UNARY(op_log)
UNARY(op_sin)
UNARY(op_cos)
UNARY(op_tanh)
UNARY(op_erf)
UNARY(op_sigmoid)
BINARY(op_pow)
BINARY(op_max)
BINARY(op_min)
BINARY(op_less)
BINARY(op_less_equal)
BINARY(op_equal)

#undef INFIX
#undef UNARY
#undef BINARY

FUNCTION vec op_select(vec c, vec a, vec b) {
  return {scalar::op_select(c.x, a.x, b.x), scalar::op_select(c.y, a.y, b.y),
          scalar::op_select(c.z, a.z, b.z), scalar::op_select(c.w, a.w, b.w)};
}

// Lanes

// Whether the thread's i-th lane is among the first `lanes`. For a whole vector that is known when compiling.
template <int L> FUNCTION bool is_used(int i, int lanes) {
  return lanes >= L || first_lane<L>() + i < lanes;
}

// The first `lanes` lanes of v, and `fill` in the others.
template <int L> FUNCTION vec keep(vec v, int lanes, float fill) {
  return {is_used<L>(0, lanes) ? v.x : fill, is_used<L>(1, lanes) ? v.y : fill,
          is_used<L>(2, lanes) ? v.z : fill, is_used<L>(3, lanes) ? v.w : fill};
}

// first + lane * stride for the thread's i-th lane, which wraps around within the low 32 bits.
template <int L> FUNCTION i64 counter_at(int i, i64 first, i64 stride) {
  unsigned low = (unsigned)first + (unsigned)(first_lane<L>() + i) * (unsigned)stride;
  return (first & ~0xffffffffLL) | low;
}

template <int L> FUNCTION vec ramp(i64 first, i64 stride) {
  auto lane = [=](int i) { return scalar::ramp(counter_at<L>(i, first, stride), 0); };
  return {lane(0), lane(1), lane(2), lane(3)};
}

template <int L> FUNCTION vec uniform(vec seed, vec step, i64 counter, i64 stride) {
  return {scalar::uniform(seed.x, step.x, counter_at<L>(0, counter, stride), 0),
          scalar::uniform(seed.y, step.y, counter_at<L>(1, counter, stride), 0),
          scalar::uniform(seed.z, step.z, counter_at<L>(2, counter, stride), 0),
          scalar::uniform(seed.w, step.w, counter_at<L>(3, counter, stride), 0)};
}

// Memory, global or shared. `p` is the address of lane 0. Lanes from `lanes` on are loaded as zero, and their
// memory is not touched.

// These two need `p` aligned to 16 bytes, and `lanes` a multiple of 4.
template <int L> FUNCTION vec load(const float *p, int lanes) {
  if (!is_used<L>(0, lanes))
    return splat(0.0f);
  float4 v = *(const float4 *)(p + first_lane<L>());
  return {v.x, v.y, v.z, v.w};
}

template <int L> FUNCTION void store(float *p, int lanes, vec v) {
  if (is_used<L>(0, lanes))
    *(float4 *)(p + first_lane<L>()) = make_float4(v.x, v.y, v.z, v.w);
}

template <int L> FUNCTION float load_lane(int i, const float *p, int stride, int lanes) {
  return is_used<L>(i, lanes) ? p[(first_lane<L>() + i) * stride] : 0.0f;
}

template <int L> FUNCTION void store_lane(int i, float *p, int stride, int lanes, float value) {
  if (is_used<L>(i, lanes))
    p[(first_lane<L>() + i) * stride] = value;
}

template <int L> FUNCTION vec load_strided(const float *p, int stride, int lanes) {
  return {load_lane<L>(0, p, stride, lanes), load_lane<L>(1, p, stride, lanes),
          load_lane<L>(2, p, stride, lanes), load_lane<L>(3, p, stride, lanes)};
}

template <int L> FUNCTION void store_strided(float *p, int stride, int lanes, vec v) {
  store_lane<L>(0, p, stride, lanes, v.x);
  store_lane<L>(1, p, stride, lanes, v.y);
  store_lane<L>(2, p, stride, lanes, v.z);
  store_lane<L>(3, p, stride, lanes, v.w);
}

// For a row that is the same in all lanes.
FUNCTION int row_of(vec row, int rows) {
  return scalar::row_of(row.x, rows);
}

// Each lane reads from a row of its own.
template <int L>
FUNCTION vec load_indexed(const float *p, int stride, int lanes, vec row, int row_stride, int rows) {
  auto lane = [=](int i, float own_row) {
    return load_lane<L>(i, p + scalar::row_of(own_row, rows) * row_stride, stride, lanes);
  };
  return {lane(0, row.x), lane(1, row.y), lane(2, row.z), lane(3, row.w)};
}

// Across threads. The teams of a warp may diverge, so each names only its own threads in a mask.

template <int THREADS> FUNCTION unsigned team_mask() {
  static_assert(THREADS <= 32 && (THREADS & (THREADS - 1)) == 0, "a team is a power of two within a warp");
  return 0xffffffffu >> (32 - THREADS) << (threadIdx.x & (32 - THREADS));
}

template <int THREADS> FUNCTION void sync_team() {
  if constexpr (THREADS > 1)
    __syncwarp(team_mask<THREADS>());
}

// These three work on the threads that lie a multiple of APART from each other in a team of THREADS.

template <int APART, int THREADS> FUNCTION float sum_across(float x) {
#pragma unroll
  for (int distance = THREADS / 2; distance >= APART; distance /= 2)
    x += __shfl_xor_sync(team_mask<THREADS>(), x, distance);
  return x;
}

template <int APART, int THREADS> FUNCTION float max_across(float x) {
#pragma unroll
  for (int distance = THREADS / 2; distance >= APART; distance /= 2)
    x = scalar::op_max(x, __shfl_xor_sync(team_mask<THREADS>(), x, distance));
  return x;
}

// Threads can disagree on a maximum, over a NaN or zeros of both signs. They can disagree on a sum of
// products, since each may fuse its own product with the first addition.
template <int APART, int THREADS> FUNCTION float from_first(float x) {
  if constexpr (THREADS > APART)
    x = __shfl_sync(team_mask<THREADS>(), x, (int)(threadIdx.x % APART), THREADS);
  return x;
}

// Over the lanes of a vector, with the same bits in all of them.

template <int L> FUNCTION vec fold_sum(vec v) {
  return splat(sum_across<1, L / 4>((v.x + v.y) + (v.z + v.w)));
}

template <int L> FUNCTION vec fold_max(vec v) {
  float own = scalar::op_max(scalar::op_max(v.x, v.y), scalar::op_max(v.z, v.w));
  return splat(from_first<1, L / 4>(max_across<1, L / 4>(own)));
}

// Lane by lane over the M groups of a team, with the same bits in all of them.

template <int L, int M> FUNCTION vec team_sum(vec v) {
  auto lane = [](float x) { return from_first<L / 4, M * L / 4>(sum_across<L / 4, M * L / 4>(x)); };
  return {lane(v.x), lane(v.y), lane(v.z), lane(v.w)};
}

template <int L, int M> FUNCTION vec team_max(vec v) {
  auto lane = [](float x) { return from_first<L / 4, M * L / 4>(max_across<L / 4, M * L / 4>(x)); };
  return {lane(v.x), lane(v.y), lane(v.z), lane(v.w)};
}
