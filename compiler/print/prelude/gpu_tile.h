// One tile of a matrix product or a convolution, computed by a block of 256 threads: see tile_product, last.
//
// The two operands are treated alike. Each has a depth, and an outer axis: the rows of a, the columns of b.
// The depth passes through shared memory in slabs, unless an operand is better read in place. A warp owns a
// rectangle of the tile, and works through a slab in steps. In a step each thread reads a fragment of both
// operands, four consecutive depths of a few outer indices, and multiplies the two.

// The axis along which indices 4i to 4i + 3 are contiguous, aligned to 16 bytes, and all in range or all out.
enum Run { SCATTERED, ALONG_DEPTH, ALONG_OUTER };
enum Precision { F32, TF32, BF16 };

namespace tiling {

constexpr int THREADS = 256, WARPS = THREADS / 32;

FUNCTION constexpr int divide_up(int a, int b) {
  return (a + b - 1) / b;
}
FUNCTION constexpr int smaller(int a, int b) {
  return a < b ? a : b;
}

// Whether an index is below EXTENT, given that it is below the next multiple of UNIT.
template <int EXTENT, int UNIT> FUNCTION bool is_inside(int index) {
  return EXTENT % UNIT == 0 || index < EXTENT;
}

// Each of these is one access to memory, which is aligned to its size.

template <int WIDTH> FUNCTION void read_floats(float (&to)[WIDTH], const float *p) {
  if constexpr (WIDTH == 4) {
    float4 v = *(const float4 *)p;
    to[0] = v.x, to[1] = v.y, to[2] = v.z, to[3] = v.w;
  } else if constexpr (WIDTH == 2) {
    float2 v = *(const float2 *)p;
    to[0] = v.x, to[1] = v.y;
  } else {
    to[0] = *p;
  }
}

template <int WIDTH> FUNCTION void write_floats(float *p, const float (&from)[WIDTH]) {
  if constexpr (WIDTH == 4)
    *(float4 *)p = make_float4(from[0], from[1], from[2], from[3]);
  else if constexpr (WIDTH == 2)
    *(float2 *)p = make_float2(from[0], from[1]);
  else
    *p = from[0];
}

// ---- The plan

template <class P> constexpr bool SCATTERS = P::a_run == SCATTERED || P::b_run == SCATTERED;

// Small tiles leave no room for a deep pipeline. But they fit the registers of one warp or two, so the warps
// can take turns along the depth and read global memory directly, with eight steps in flight. Multiply-adds
// cannot: their threads would ask for each number several times.
template <class P> FUNCTION constexpr bool streams() {
  bool small = divide_up(P::rows, 16) * divide_up(P::columns, 8) <= 16;
  return small && P::depth >= 128 && P::precision != F32 && !SCATTERS<P>;
}

// An operand's neighbours in memory lie along the depth if it is depth-minor, or else along the outer axis. A
// slab keeps that order.
template <class P, int EXTENT, int UNIT, Run RUN, bool DEPTH_FIRST, bool SHARED> struct Operand {
  static constexpr int extent = EXTENT, padded = divide_up(EXTENT, UNIT) * UNIT;
  static constexpr int copy_width = RUN == SCATTERED ? 1 : 4;
  static constexpr bool depth_minor = RUN == SCATTERED ? DEPTH_FIRST : RUN == ALONG_DEPTH;
  static constexpr bool shared = SHARED, staged = RUN == SCATTERED || !(SHARED || streams<P>());

  // Depth-minor lines are an odd number of 16-byte units apart, so that any eight in a row share no bank.
  // Otherwise each four depths begin 8 banks after the last four, as a warp reads four such quads at once.
  static FUNCTION constexpr int slab_offset(int slab_depth, int outer, int k) {
    return depth_minor ? outer * (slab_depth + 4) + k : k * padded + k / 4 * 8 + outer;
  }
  static FUNCTION constexpr int slab_floats(int slab_depth) {
    return !staged ? 0 : slab_offset(slab_depth, depth_minor ? padded : 0, depth_minor ? 0 : slab_depth);
  }
};

// `lanes` counts the different fragments that a warp reads at one depth.
template <class P> struct Left : Operand<P, P::rows, 16, P::a_run, P::a_depth_first, P::a_shared> {
  static constexpr int lanes = P::precision == F32 ? 4 : 8;
  static FUNCTION int outer_offset(int row) {
    return P::a_row(row);
  }
  static FUNCTION int depth_offset(int k) {
    return P::a_depth(k);
  }
};

// 11 or 13 blocks of 8 columns could not be shared out, and are too many for one warp's registers.
template <class P>
struct Right : Operand<P, P::columns, P::columns <= 80 ? 8 : 16, P::b_run, P::b_depth_first, P::b_shared> {
  static constexpr int lanes = 8;
  static FUNCTION int outer_offset(int column) {
    return P::b_column(column);
  }
  static FUNCTION int depth_offset(int k) {
    return P::b_depth(k);
  }
};

// Warps side by side along each axis. Those that are left over only copy.
struct WarpGrid {
  int rows, columns, depth;
};

// The grid with the fewest estimated cycles among those that divide the tile exactly. `rows` and `columns`
// are the fragments' lengths if one warp had the whole tile. In a step a sum takes four multiply-adds, and a
// 16-byte read takes two turns of the shared memory that four schedulers contend for.
FUNCTION constexpr WarpGrid choose_warps(int rows, int columns, int steps, int most_splits, bool tensor_cores,
                                         int cycles_to_read) {
  constexpr int MOST_SUMS_IF_SPLIT = 32, CYCLES_OF_BARRIER = 60;
  const int scale = tensor_cores ? 2 : 1; // an mma takes rows in pairs, and leaves two columns in a thread
  WarpGrid best = {};
  int fewest = 0x7fffffff;
  for (int down = 1; down <= WARPS; down++)
    for (int across = 1; down * across <= WARPS; across++) {
      if (rows % (down * scale) != 0 || columns % across != 0)
        continue;
      int m = rows / down, n = columns / across, sums = scale * m * n;
      int step = cycles_to_read + 4 * sums + 8 * scale * (m + n);
      int limit = sums > MOST_SUMS_IF_SPLIT ? 1 : smaller(most_splits, WARPS / (down * across));
      for (int splits = 1; splits <= limit; splits *= 2) {
        int cycles = divide_up(steps, splits) * step + splits * (CYCLES_OF_BARRIER + 4 * sums);
        if (cycles < fewest) {
          fewest = cycles;
          best = {down, across, splits};
        }
      }
    }
  return best;
}

template <class P> struct Plan {
  using A = Left<P>;
  using B = Right<P>;
  static constexpr Precision precision = P::precision;
  static constexpr bool tensor_cores = precision != F32, staged = A::staged || B::staged;
  static constexpr int depth = P::depth, pitch = P::pitch, step_depth = tensor_cores ? 16 : 4;

  // Long slabs halve the barriers, but a pipeline of only two would leave less in flight. A scattered operand
  // would need too many registers for its offsets.
  static constexpr int long_slab_floats = A::slab_floats(32) + B::slab_floats(32);
  static constexpr bool roomy = P::scratch_floats >= smaller(divide_up(depth, 32), 3) * long_slab_floats;
  static constexpr int slab_depth = depth > 16 && roomy && !SCATTERS<P> ? 32 : 16;
  static constexpr int slabs = divide_up(depth, slab_depth), b_start = A::slab_floats(slab_depth);
  static constexpr int slab_floats = b_start + B::slab_floats(slab_depth);

  // Slabs in flight. One more is being read, unless there is room for all of them at once.
  static constexpr int room = staged ? P::scratch_floats / slab_floats : slabs;
  static constexpr int ahead = smaller(slabs <= room ? slabs : room - 1, 4);

  static constexpr int CYCLES_OF_L2 = 300;
  static constexpr WarpGrid warps =
      choose_warps(A::padded / A::lanes, B::padded / B::lanes, divide_up(depth, step_depth),
                   staged ? slab_depth / step_depth : WARPS, tensor_cores,
                   streams<P>() && !(A::shared && B::shared) ? CYCLES_OF_L2 : 0);
  static constexpr int row_warps = warps.rows, column_warps = warps.columns, splits = warps.depth;

  // The fragments' lengths, and a thread's sums: an mma leaves it columns from two fragments of b.
  static constexpr int m = A::padded / A::lanes / row_warps, n = B::padded / B::lanes / column_warps;
  static constexpr int column_sets = tensor_cores ? 2 : 1, result_columns = divide_up(P::columns, 8) * 8;

  static_assert(P::rows >= 1 && P::rows <= 128 && P::columns >= 1 && P::columns <= 128 && depth >= 1);
  static_assert(pitch >= result_columns && pitch % 4 == 0, "results are stored 16 bytes at a time");
  static_assert(P::scratch_floats >= A::padded * pitch, "the scratch holds the padded tile");
  static_assert(ahead >= 1, "the scratch holds two slabs");
};

// Reorders each eight lines as 0 4 1 5 2 6 3 7. Shared memory serves 128 bytes at a time, which are 16 depths
// from each of two neighbours in this order. Depth-minor lines that are four apart lie in opposite banks.
FUNCTION int interleave(int line) {
  return (line & ~7) | (line & 1) << 2 | (line & 7) >> 1;
}

// ---- From the operands to slabs

// A thread's share of the copying. Offsets may cost divisions, so it keeps to one depth in a slab, and to the
// same outer indices in all slabs; neighbouring threads still read 64 bytes or more in a row. Its addresses
// move along from slab to slab, since the compiler would sooner compute a constant again than keep it.
template <class T, class O> struct Copier {
  static constexpr int width = O::copy_width, pass = THREADS * width / T::slab_depth;
  static constexpr int passes = divide_up(O::padded, pass);
  static constexpr int in_a_row = (O::depth_minor ? T::slab_depth : pass) / width;

  const float *from[passes];
  float *to;
  int first_outer, own_k, depth_offset = 0;

  FUNCTION Copier(const float *operand, float *slab) {
    int along = (int)(threadIdx.x % in_a_row * width);
    first_outer = O::depth_minor ? interleave((int)(threadIdx.x / in_a_row)) : along;
    own_k = O::depth_minor ? along : (int)(threadIdx.x / 32 + threadIdx.x % 32 / in_a_row * WARPS);
    to = slab + O::slab_offset(T::slab_depth, first_outer, own_k);
#pragma unroll
    for (int i = 0; i < passes; i++)
      from[i] = operand + O::outer_offset(first_outer + i * pass);
  }

  FUNCTION bool is_below(int i, int limit) const {
    return (i + 1) * pass <= limit || first_outer < limit - i * pass;
  }

  // What lies outside the operand becomes zero.
  FUNCTION void copy_slab(int slab_k, int to_next_slab) {
    int k = slab_k + own_k, stride = O::depth_offset(k) - depth_offset;
#pragma unroll
    for (int i = 0; i < passes; i++) {
      from[i] += stride;
      bool valid = is_below(i, O::extent) && is_inside<T::depth, T::slab_depth>(k);
      if (is_below(i, O::padded))
        copy(to + O::slab_offset(T::slab_depth, i * pass, 0), from[i], valid);
    }
    depth_offset += stride;
    to += to_next_slab;
  }

  static FUNCTION void copy(float *shared, const float *source, bool valid) {
    if constexpr (O::shared)
      *shared = valid ? *source : 0.0f;
    else if constexpr (width == 4)
      copy_async_16(shared, source, valid);
    else
      copy_async_4(shared, source, valid);
  }
};

// ---- From slabs to fragments

// Where a thread works: its warp's place in the grid, its lanes in a and b, and its first depth in a step.
struct Seat {
  int row_warp, column_warp, split;
  int row_lane, column_lane, k;
};

// A sum's order is free, so thread 4g + t gives the tensor cores depths 4t to 4t + 3, which it can read at
// once. For multiply-adds, threads 1 apart share their columns and threads 2 apart their rows: shared memory
// serves 16-byte reads to a half warp at a time if they pair up in either way, and otherwise to a quarter.
template <class T> FUNCTION Seat own_seat() {
  int warp = (int)(threadIdx.x / 32 % WARPS), lane = (int)(threadIdx.x % 32);
  int row_warp = warp / T::column_warps % T::row_warps, split = warp / (T::column_warps * T::row_warps);
  if constexpr (T::tensor_cores)
    return {row_warp, warp % T::column_warps, split, lane / 4, lane / 4, lane % 4 * 4};
  else
    return {row_warp, warp % T::column_warps, split, lane / 16 * 2 + lane % 2, lane / 2 % 8, 0};
}

// A thread's share of the reading: LENGTH outer indices, `width` of them in a row.
template <class T, class O, int LENGTH> struct Reader {
  static constexpr int width = O::depth_minor || LENGTH % 2 != 0 ? 1 : LENGTH % 4 != 0 ? 2 : 4;
  static constexpr int depths = O::depth_minor ? 4 : 1; // in one read

  int first_outer, own_k;
  const float *source; // the thread's first element in the slab, or the operand if that is not staged

  // The i-th outer index is first(warp, lane) + apart(i).
  static FUNCTION int first(int warp, int lane) {
    return warp * LENGTH * O::lanes + (O::depth_minor && O::lanes == 8 ? interleave(lane) : lane) * width;
  }
  static FUNCTION constexpr int apart(int i) {
    return i / width * width * O::lanes + i % width;
  }

  FUNCTION Reader(const float *operand, const float *slab, int warp, int lane, int k)
      : first_outer(first(warp, lane)), own_k(k),
        source(O::staged ? slab + O::slab_offset(T::slab_depth, first_outer, k) : operand) {}

  // The step that begins k depths into the slab, which itself begins at slab_k.
  FUNCTION void read(float (&fragment)[LENGTH][4], int slab_k, int k) const {
#pragma unroll
    for (int j = 0; j < 4; j += depths)
#pragma unroll
      for (int i = 0; i < LENGTH; i += width) {
        int outer = first_outer + apart(i), depth = slab_k + k + own_k + j;
        float floats[depths * width] = {};
        if constexpr (O::staged)
          read_floats(floats, source + O::slab_offset(T::slab_depth, 0, k) +
                                  O::slab_offset(T::slab_depth, apart(i), j));
        else if (is_inside<O::extent, O::padded>(outer) && is_inside<T::depth, T::step_depth>(depth))
          read_floats(floats, source + O::outer_offset(outer) + O::depth_offset(depth));
#pragma unroll
        for (int f = 0; f < depths * width; f++)
          fragment[i + f % width][j + f / width] = floats[f];
      }
  }
};

// ---- From fragments to sums

template <int M, int N>
FUNCTION void multiply_add(float (&sums)[M][1][N], const float (&a)[M][4], const float (&b)[N][4]) {
#pragma unroll
  for (int k = 0; k < 4; k++)
#pragma unroll
    for (int i = 0; i < M; i++)
#pragma unroll
      for (int j = 0; j < N; j++)
        sums[i][0][j] += a[i][k] * b[j][k];
}

// Four depths are two words of bf16, one mma's worth, or four of tf32. Rounding to tf32 works in place, so
// ptxas would move a word again for every mma that wants it; adding zero first puts it there once.
template <int LENGTH, int WORDS>
FUNCTION void round_fragment(unsigned (&words)[LENGTH][WORDS], const float (&fragment)[LENGTH][4]) {
#pragma unroll
  for (int i = 0; i < LENGTH; i++)
#pragma unroll
    for (int w = 0; w < WORDS; w++)
      if constexpr (WORDS == 4)
        words[i][w] = round_tf32(fragment[i][w] + 0.0f);
      else
        words[i][w] = pack_bf16(fragment[i][2 * w], fragment[i][2 * w + 1]);
}

template <Precision PRECISION, int M, int N>
FUNCTION void multiply_on_tensor_cores(float (&sums)[M][2][N], const float (&a)[M][4],
                                       const float (&b)[N][4]) {
  constexpr int WORDS = PRECISION == TF32 ? 4 : 2;
  unsigned rows[M][WORDS], columns[N][WORDS];
  round_fragment(rows, a);
  round_fragment(columns, b);
#pragma unroll
  for (int i = 0; i < M; i += 2)
#pragma unroll
    for (int w = 0; w < WORDS; w += 2)
#pragma unroll
      for (int j = 0; j < N; j++) {
        float four[4] = {sums[i][0][j], sums[i][1][j], sums[i + 1][0][j], sums[i + 1][1][j]};
        unsigned left[4] = {rows[i][w], rows[i + 1][w], rows[i][w + 1], rows[i + 1][w + 1]};
        unsigned right[2] = {columns[j][w], columns[j][w + 1]};
        if constexpr (PRECISION == TF32)
          mma_tf32(four, left, right);
        else
          mma_bf16(four, left, right);
        sums[i][0][j] = four[0], sums[i][1][j] = four[1];
        sums[i + 1][0][j] = four[2], sums[i + 1][1][j] = four[3];
      }
}

// A thread's share of the product.
template <class T> struct Multiplier {
  using Rows = Reader<T, typename T::A, T::m>;
  using Columns = Reader<T, typename T::B, T::n>;

  Seat seat = own_seat<T>();
  Rows rows;
  Columns columns;
  float sums[T::m][T::column_sets][T::n] = {};

  FUNCTION Multiplier(const float *a, const float *b, const float *scratch)
      : rows(a, scratch, seat.row_warp, seat.row_lane, seat.k),
        columns(b, scratch + T::b_start, seat.column_warp, seat.column_lane, seat.k) {}

  // Adds the warp's share of `count` depths from slab_k on. The loop stays rolled, for the compiler's sake: a
  // step is long enough for the multiprocessor's other warps to cover its reads.
  FUNCTION void add_slab(int slab_k, int count, int to_next_slab) {
    if (!is_inside<T::row_warps * T::column_warps * T::splits, WARPS>((int)(threadIdx.x / 32)))
      return;
#pragma unroll 1
    for (int k = T::splits > 1 ? seat.split * T::step_depth : 0; k < count; k += T::splits * T::step_depth) {
      float a[T::m][4], b[T::n][4];
      rows.read(a, slab_k, k);
      columns.read(b, slab_k, k);
      if constexpr (T::tensor_cores)
        multiply_on_tensor_cores<T::precision>(sums, a, b);
      else
        multiply_add(sums, a, b);
    }
    rows.source += T::A::staged ? to_next_slab : 0;
    columns.source += T::B::staged ? to_next_slab : 0;
  }

  // The first split stores its sums, and the others add theirs.
  FUNCTION void add_to(float *result) const {
#pragma unroll
    for (int set = 0; set < T::column_sets; set++) {
      int lane = T::tensor_cores ? seat.k / 2 + set : seat.column_lane;
      int column = Columns::first(seat.column_warp, lane);
      float *corner = result + (rows.first_outer * T::pitch + column);
#pragma unroll
      for (int i = 0; i < T::m; i++)
#pragma unroll
        for (int j = 0; j < T::n; j += Columns::width) {
          if (!is_inside<T::result_columns, T::B::padded>(column + Columns::apart(j)))
            continue;
          float *place = corner + (Rows::apart(i) * T::pitch + Columns::apart(j));
          float total[Columns::width] = {};
          if (T::splits > 1 && seat.split > 0)
            read_floats(total, place);
#pragma unroll
          for (int f = 0; f < Columns::width; f++)
            total[f] = T::splits > 1 ? total[f] + sums[i][set][j + f] : sums[i][set][j + f];
          write_floats(place, total);
        }
    }
  }
};

// The scratch is a ring of slabs, in which the one being read comes right after the one being filled. One
// barrier a slab does two jobs: it publishes the slab that has arrived, and frees the one read before it.
template <class T>
FUNCTION void run_pipeline(Multiplier<T> &multiplier, const float *a, const float *b, float *scratch) {
  constexpr int FORWARD = T::slab_floats, BACK = -T::ahead * T::slab_floats;
  Copier<T, typename T::A> a_copier(a, scratch);
  Copier<T, typename T::B> b_copier(b, scratch + T::b_start);
#pragma unroll 1
  for (int next = 0, slot = 0; next < T::slabs + T::ahead; next++, slot = slot == T::ahead ? 0 : slot + 1) {
    if (next >= T::ahead) {
      copy_wait<T::ahead - 1>();
      __syncthreads();
    }
    if (T::A::staged && next < T::slabs)
      a_copier.copy_slab(next * T::slab_depth, slot == T::ahead ? BACK : FORWARD);
    if (T::B::staged && next < T::slabs)
      b_copier.copy_slab(next * T::slab_depth, slot == T::ahead ? BACK : FORWARD);
    copy_commit();
    if (next >= T::ahead) {
      int k = (next - T::ahead) * T::slab_depth;
      int count = is_inside<T::depth, T::slab_depth>(k + T::slab_depth) ? T::slab_depth : T::depth - k;
      multiplier.add_slab(k, count, slot + 1 == T::ahead ? BACK : FORWARD);
    }
  }
}

} // namespace tiling

// scratch[r * pitch + c] = the sum over k < depth of a[a_row(r) + a_depth(k)] * b[b_depth(k) + b_column(c)],
// for r < rows <= 128 and c < columns <= 128. The rest of the scratch is overwritten too. All threads of the
// block call this, and it begins and ends with a barrier. It fits in 128 registers if there are at most 64
// rows or 64 columns. The offsets may be asked for indices out of range. Besides the names above, P has:
//   a_run, b_run                  a Run
//   a_depth_first, b_depth_first  for a scattered operand: are its neighbours in depth the nearer in memory?
//   a_shared, b_shared            is it in shared memory, outside the scratch? Runs are then read in place,
//                                 fastest if their lines are an odd multiple of 4 floats apart
//   precision                     what the operands are rounded to; sums are float32, in a fixed order
//   scratch_floats                the scratch's size, of which any surplus deepens the pipeline
template <class P> FUNCTION void tile_product(const float *a, const float *b, float *scratch) {
  using T = tiling::Plan<P>;
  tiling::Multiplier<T> multiplier(a, b, scratch);
  __syncthreads();
  if constexpr (T::staged) {
    tiling::run_pipeline(multiplier, a, b, scratch);
    __syncthreads();
  } else {
    multiplier.add_slab(0, T::depth, 0);
  }
#pragma unroll 1
  for (int split = 0; split < T::splits; split++) {
    if (multiplier.seat.split == split)
      multiplier.add_to(scratch);
    __syncthreads();
  }
}
