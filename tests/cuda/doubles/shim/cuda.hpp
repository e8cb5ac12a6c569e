// CUDA C++ in terms of the host's C++. The NVRTC double puts abi.h and this before the text that it is given.
// Like NVRTC it offers no standard header, which also keeps the host's compiler quick.

#define NSM_EMULATED

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// The host's compiler does not know that other threads write through the same pointer during a barrier.
#define __restrict__

#define SHIM inline __attribute__((always_inline))
#define CALLERS_LINE int line = __builtin_LINE()

typedef decltype(sizeof 0) size_t;
constexpr int warpSize = 32;

namespace emulated {

template <class To, class From> SHIM To same_bits(From from) {
  To to = 0;
  __builtin_memcpy(&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
  return to;
}

// ---- Vectors. A GPU faults on one that is not aligned to its size, where the host would not mind.

// As an empty base, this checks both ends of each copy of a vector. The address passes through an empty
// statement of assembly, or the compiler would take its alignment on trust.
template <int BYTES> struct alignas(BYTES) Aligned {
  Aligned() = default;
  SHIM Aligned(const Aligned &other) {
    other.check();
  }
  SHIM void operator=(const Aligned &other) {
    other.check();
    check();
  }
  SHIM void check() const {
    size_t address = (size_t)this;
    asm("" : "+r"(address));
    if (address % BYTES)
      emulated_misaligned(BYTES);
  }
};

template <class T> struct Pair : Aligned<2 * sizeof(T)> {
  T x, y;
  Pair() = default;
  SHIM Pair(T x, T y = 0) : x(x), y(y) {}
};

template <class T> struct Quad : Aligned<4 * sizeof(T)> {
  T x, y, z, w;
  Quad() = default;
  SHIM Quad(T x, T y = 0, T z = 0, T w = 0) : x(x), y(y), z(z), w(w) {}
};

// ---- Warps

SHIM int lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}

template <class T> SHIM T shuffle(unsigned mask, T value, int source, int line) {
  return same_bits<T>(emulated_shuffle(mask, same_bits<unsigned long long>(value), source, line));
}

// ---- Entry points

template <class T> constexpr bool is_pointer = false;
template <class T> constexpr bool is_pointer<T *> = true;

template <class T> constexpr EmulatedParameter parameter() {
  static_assert(sizeof(T) <= 8, "the emulator takes parameters of up to 8 bytes");
  return {sizeof(T), is_pointer<T>};
}
template <class... Parameters> constexpr EmulatedParameter parameters[] = {parameter<Parameters>()..., {}};

template <class, int...> struct Sequence;
#ifdef __clang__
template <int COUNT> using CountTo = __make_integer_seq<Sequence, int, COUNT>;
#else
template <int COUNT> using CountTo = Sequence<int, __integer_pack(COUNT)...>;
#endif

template <auto KERNEL, class Function, class Numbers> struct Entry;
template <auto KERNEL, class... Parameters, int... NUMBERS>
struct Entry<KERNEL, void (*)(Parameters...), Sequence<int, NUMBERS...>> {
  // Checking hundreds of loads that cannot go wrong would take longer to compile than the kernel.
  __attribute__((no_sanitize("address", "undefined"))) static void run(const unsigned long long *arguments) {
    KERNEL(*(const Parameters *)(arguments + NUMBERS)...);
  }
};

template <auto KERNEL, class... Parameters>
constexpr EmulatedKernel describe(void (*)(Parameters...), int most_threads) {
  return {Entry<KERNEL, decltype(KERNEL), CountTo<sizeof...(Parameters)>>::run, parameters<Parameters...>,
          most_threads};
}

} // namespace emulated

#define EMULATED_KERNEL(name, most_threads)                                                                  \
  extern "C" __attribute__((visibility("default"))) constexpr EmulatedKernel emulated_kernel_##name =        \
      emulated::describe<name>(name, most_threads);

// ---- What CUDA builds in

#define VECTORS_OF(name, type)                                                                               \
  typedef emulated::Pair<type> name##2;                                                                      \
  typedef emulated::Quad<type> name##4;                                                                      \
  SHIM name##2 make_##name##2(type x, type y) {                                                              \
    return {x, y};                                                                                           \
  }                                                                                                          \
  SHIM name##4 make_##name##4(type x, type y, type z, type w) {                                              \
    return {x, y, z, w};                                                                                     \
  }
VECTORS_OF(float, float)
VECTORS_OF(int, int)
VECTORS_OF(uint, unsigned)
#undef VECTORS_OF

template <class T> SHIM T __ldg(const T *pointer) {
  return *pointer;
}

SHIM void __syncthreads(CALLERS_LINE) {
  emulated_sync_threads(line);
}
SHIM void __syncwarp(unsigned mask = ~0u, CALLERS_LINE) {
  emulated_sync_warp(mask, line);
}
SHIM unsigned __ballot_sync(unsigned mask, int vote, CALLERS_LINE) {
  return emulated_ballot(mask, vote, line);
}

// `width` divides the warp into segments. A lane whose source is beyond its segment keeps its own value.
template <class T> T __shfl_sync(unsigned mask, T value, int source, int width = warpSize, CALLERS_LINE) {
  return emulated::shuffle(mask, value, (emulated::lane() & -width) + (source & (width - 1)), line);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int flips, int width = warpSize, CALLERS_LINE) {
  int own = emulated::lane(), source = own ^ flips;
  return emulated::shuffle(mask, value, source <= (own | (width - 1)) ? source : own, line);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, int delta, int width = warpSize, CALLERS_LINE) {
  int own = emulated::lane(), source = own + delta;
  return emulated::shuffle(mask, value, source <= (own | (width - 1)) ? source : own, line);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, int delta, int width = warpSize, CALLERS_LINE) {
  int own = emulated::lane(), source = own - delta;
  return emulated::shuffle(mask, value, source >= (own & -width) ? source : own, line);
}

#define __float_as_uint emulated::same_bits<unsigned, float>
#define __float_as_int emulated::same_bits<int, float>
#define __uint_as_float emulated::same_bits<float, unsigned>
#define __int_as_float emulated::same_bits<float, int>

template <class A, class B> SHIM auto min(A a, B b) {
  return b < a ? b : a;
}
template <class A, class B> SHIM auto max(A a, B b) {
  return a < b ? b : a;
}

// The host's functions are at least as accurate as CUDA's, and far more so than its fast forms.
extern "C" {
float sqrtf(float), floorf(float), rintf(float), fabsf(float), copysignf(float, float), fminf(float, float),
    fmaxf(float, float), fmaf(float, float, float), expf(float), exp2f(float), logf(float), log2f(float),
    tanhf(float), erff(float), powf(float, float), sinf(float), cosf(float);
}
#define __expf expf
#define __logf logf
#define __fmaf_rn fmaf
SHIM float rsqrtf(float x) {
  return 1.0f / sqrtf(x);
}
SHIM float __frcp_rn(float x) {
  return 1.0f / x;
}
SHIM float __fdividef(float x, float y) {
  return x / y;
}

// ---- In place of the prelude's ptx.h

SHIM float *shared_memory() {
  return emulated_shared_memory;
}

SHIM void copy_async_16(float *shared, const float *global, bool valid, CALLERS_LINE) {
  emulated_copy_async(shared, valid ? global : nullptr, 16, line);
}
SHIM void copy_async_4(float *shared, const float *global, bool valid, CALLERS_LINE) {
  emulated_copy_async(shared, valid ? global : nullptr, 4, line);
}
SHIM void copy_commit() {
  emulated_copy_commit();
}
template <int PENDING> SHIM void copy_wait() {
  emulated_copy_wait(PENDING);
}

SHIM unsigned round_tf32(float value) {
  return emulated_round_tf32(value);
}
SHIM unsigned pack_bf16(float low, float high) {
  return emulated_pack_bf16(low, high);
}
SHIM void mma_tf32(float (&sums)[4], const unsigned (&a)[4], const unsigned (&b)[2], CALLERS_LINE) {
  emulated_mma_tf32(sums, a, b, line);
}
SHIM void mma_bf16(float (&sums)[4], const unsigned (&a)[4], const unsigned (&b)[2], CALLERS_LINE) {
  emulated_mma_bf16(sums, a, b, line);
}

#undef SHIM
#undef CALLERS_LINE
