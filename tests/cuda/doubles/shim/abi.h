// Between a kernel that was compiled for the host and the emulator that runs it. This is C and C++ at once,
// and includes nothing, like the kernels. A `line` is that of the kernel's call, in the text given to NVRTC.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct {
  unsigned x, y, z;
} EmulatedIndex;

typedef struct {
  unsigned char bytes, is_pointer;
} EmulatedParameter;

// A module exports one of these for each kernel, as emulated_kernel_NAME.
typedef struct {
  void (*run)(const unsigned long long *arguments); // as one thread; each argument has a word to itself
  const EmulatedParameter *parameters;              // ends with one of no bytes
  int most_threads;                                 // of a block
} EmulatedKernel;

// Those of the thread that is running.
extern EmulatedIndex threadIdx, blockIdx, blockDim, gridDim;
extern float *emulated_shared_memory;

void emulated_sync_threads(int line);
void emulated_sync_warp(unsigned mask, int line);
// The `value` of the lane `source`.
unsigned long long emulated_shuffle(unsigned mask, unsigned long long value, int source, int line);
unsigned emulated_ballot(unsigned mask, int vote, int line);

// `global` is NULL for a copy that fills with zeros.
void emulated_copy_async(float *shared, const float *global, int bytes, int line);
void emulated_copy_commit(void);
void emulated_copy_wait(int pending);

unsigned emulated_round_tf32(float value);
unsigned emulated_pack_bf16(float low, float high);
void emulated_mma_tf32(float *sums, const unsigned *a, const unsigned *b, int line);
void emulated_mma_bf16(float *sums, const unsigned *a, const unsigned *b, int line);

__attribute__((noreturn)) void emulated_misaligned(int bytes);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
