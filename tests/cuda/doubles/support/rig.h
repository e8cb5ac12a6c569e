// The bare driver, real or not, for tests that launch kernels of their own. Anything that goes wrong in these
// functions fails the test.
#pragma once

#include "runtime/device/cuda/driver.h"
#include "tests/cuda/doubles/select.h"
#include "tests/support/test.h"

typedef struct {
  CudaDriver driver;
  CudaStream *stream, *side;
  CudaEvent *event;
  CudaModule *module;
  GArray *allocations;
} Rig;

// Compiles the text after the prelude's ptx.h. It starts no driver, so a process may still fork afterwards.
GBytes *rig_compile(const char *text, int architecture);

Rig *rig_create(void);
void rig_destroy(Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_destroy)

int rig_architecture(const Rig *rig);
void rig_load(Rig *rig, GBytes *cubin);
CudaFunction *rig_function(const Rig *rig, const char *name);

// The rig owns it. With no `values` it is left unwritten.
CudaAddress rig_allocate(Rig *rig, const void *values, size_t bytes);
// After the work on the main stream; the status is that of the wait.
CudaStatus rig_read(const Rig *rig, CudaAddress address, void *values, size_t bytes);

enum { RIG_ARGUMENTS = 4 };

typedef struct {
  const char *kernel;
  unsigned blocks, threads, shared_bytes;
  int64_t arguments[RIG_ARGUMENTS];
} RigLaunch;

CudaStatus rig_launch(const Rig *rig, CudaStream *stream, RigLaunch launch);

// Makes `later` wait for what `earlier` has been given so far.
void rig_order(const Rig *rig, CudaStream *earlier, CudaStream *later);

// Of the main stream.
void rig_begin_capture(const Rig *rig);
CudaGraphExecutable *rig_end_capture(const Rig *rig);

#define assert_success(status) assert_int_equal(status, 0)

// That the doubles both return a failure and complain of it.
#define assert_refused(call)                                                                                 \
  do {                                                                                                       \
    int64_t complaints_before = double_counts().complaints;                                                  \
    assert_int_not_equal(call, 0);                                                                           \
    assert_int_equal(double_counts().complaints, complaints_before + 1);                                     \
  } while (0)
