// All that C++ cannot say: inline PTX for sm_80 and newer, and the block's dynamic shared memory. An emulator
// defines NSM_EMULATED and supplies these functions itself.
#ifndef NSM_EMULATED

FUNCTION float *shared_memory() {
  extern __shared__ __align__(16) float dynamic_shared_memory[];
  return dynamic_shared_memory;
}

// Copies from global to shared memory that pass through no register. Both addresses are aligned to the size.
// A copy that is not valid reads nothing and writes zeros.

// It bypasses the L1 cache, which only this size can.
FUNCTION void copy_async_16(float *shared, const float *global, bool valid) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"((unsigned)__cvta_generic_to_shared(shared)), "l"(global), "r"(valid ? 16 : 0)
               : "memory");
}

FUNCTION void copy_async_4(float *shared, const float *global, bool valid) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;"
               :
               : "r"((unsigned)__cvta_generic_to_shared(shared)), "l"(global), "r"(valid ? 4 : 0)
               : "memory");
}

// Makes a group, which may be empty, of the thread's copies since the last one.
FUNCTION void copy_commit() {
  asm volatile("cp.async.commit_group;" : : : "memory");
}

// Waits for all but the thread's latest PENDING groups. Other threads see them only after a barrier.
template <int PENDING> FUNCTION void copy_wait() {
  asm volatile("cp.async.wait_group %0;" : : "n"(PENDING) : "memory");
}

// Operands of the tensor cores

// To the nearest number with 10 bits of fraction, ties away from zero. The tensor cores would truncate.
FUNCTION unsigned round_tf32(float x) {
  unsigned rounded;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(x));
  return rounded;
}

// Each to the nearest number with 7 bits of fraction, ties to even.
FUNCTION unsigned pack_bf16(float low, float high) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

// sums += a b, for matrices that are spread over a whole warp. Thread 4g + t holds, by (row, column):
//   sums  (g, 2t)  (g, 2t + 1)  (g + 8, 2t)  (g + 8, 2t + 1)
//   a     (g, t)   (g + 8, t)   (g, t + 4)   (g + 8, t + 4)
//   b     (t, g)   (t + 4, g)
// The depth counts 32-bit words, so it is 8 numbers in tf32 and 16 in bf16.

FUNCTION void mma_tf32(float (&sums)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

FUNCTION void mma_bf16(float (&sums)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

#endif
