#include "tests/cuda/doubles/driver/memory.h"

#include "tests/cuda/doubles/driver/streams.h"
#include "tests/cuda/doubles/settings.h"

#include <string.h>

static size_t device_bytes_in_use;

static int highest_first(const void *a, const void *b) {
  return ((uintptr_t)a < (uintptr_t)b) - ((uintptr_t)a > (uintptr_t)b);
}

static GTree *allocations_by_start(void) {
  static GTree *allocations;
  if (!allocations)
    allocations = g_tree_new(highest_first);
  return allocations;
}

static void clear_pinned(void *object) {
  const Guarded *memory = object;
  g_tree_remove(allocations_by_start(), memory->start);
  guarded_free(*memory);
}

static void clear_device(void *object) {
  device_bytes_in_use -= ((const Guarded *)object)->bytes;
  clear_pinned(object);
}

static const Kind DEVICE = {"device allocation", sizeof(Guarded), clear_device};
static const Kind PINNED = {"pinned allocation", sizeof(Guarded), clear_pinned};

Guarded *find_allocation(const void *start, size_t bytes) {
  GTreeNode *below = g_tree_lower_bound(allocations_by_start(), start);
  Guarded *memory = below ? g_tree_node_value(below) : NULL;
  return memory && guarded_holds(*memory, start, bytes) ? memory : NULL;
}

bool demand_device_memory(Call *call, Work *work, const void *start, size_t bytes, const char *what) {
  Guarded *memory = find_allocation(start, bytes);
  if (!demand(call, object_kind(memory) == &DEVICE, CUDA_ERROR_INVALID_VALUE,
              "%s, %zu bytes at %p, is not within a device allocation", what, bytes, start))
    return false;
  work_use(work, memory);
  return true;
}

// ---- Allocation

static size_t total_device_bytes(void) {
  return setting_number("MEMORY_BYTES", (int64_t)8 << 30);
}

static size_t free_device_bytes(void) {
  return total_device_bytes() - MIN(device_bytes_in_use, total_device_bytes());
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_sound_context(&call)) {
    *free = free_device_bytes();
    *total = total_device_bytes();
  }
  return call.status;
}

static CUresult allocate(const char *function, const Kind *kind, size_t bytes, void **start) {
  g_auto(Call) call = call_begin(function);
  if (!demand_sound_context(&call) || !demand_no_capture(&call) ||
      !demand(&call, bytes > 0, CUDA_ERROR_INVALID_VALUE, "no bytes"))
    return call.status;
  Guarded memory = kind == &DEVICE && bytes > free_device_bytes() ? (Guarded){0} : guarded_allocate(bytes);
  if (!memory.start)
    return CUDA_ERROR_OUT_OF_MEMORY;
  Guarded *object = object_create(kind);
  *object = memory;
  g_tree_insert(allocations_by_start(), memory.start, object);
  device_bytes_in_use += kind == &DEVICE ? bytes : 0;
  counts.allocations++;
  *start = memory.start;
  return CUDA_SUCCESS;
}

// Like the real driver, it first waits for all the work under way.
static CUresult release(const char *function, const Kind *kind, void *start) {
  g_auto(Call) call = call_begin(function);
  Guarded *memory = g_tree_lookup(allocations_by_start(), start);
  if (demand_context(&call) && demand_no_capture(&call) &&
      demand(&call, object_kind(memory) == kind, CUDA_ERROR_INVALID_VALUE, "%p is no %s", start,
             kind->name)) {
    counts.synchronizations++;
    queue_run_all();
    object_destroy(memory);
  }
  return call.status;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
  void *start = NULL;
  CUresult status = allocate(__func__, &DEVICE, bytesize, &start);
  *dptr = (CUdeviceptr)start;
  return status;
}

CUresult cuMemAllocHost(void **pp, size_t bytesize) {
  return allocate(__func__, &PINNED, bytesize, pp);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, G_GNUC_UNUSED unsigned Flags) {
  return allocate(__func__, &PINNED, bytesize, pp);
}

CUresult cuMemFree(CUdeviceptr dptr) {
  return release(__func__, &DEVICE, (void *)dptr);
}

CUresult cuMemFreeHost(void *p) {
  return release(__func__, &PINNED, p);
}

// ---- Copies. The synchronous forms are left out, since a non-blocking stream does not wait for them.

typedef struct {
  Work work;
  void *to;
  const void *from;
  size_t bytes;
  int64_t *count;
  char staged[];
} Copy;

static void run_copy(const Work *work) {
  const Copy *copy = (const Copy *)work;
  memcpy(copy->to, copy->from, copy->bytes);
  ++*copy->count;
}

// Pageable memory is read at the call, and pinned memory when the copy runs. Both are written when it runs.
static Work *copy_create(void *to, const void *from, size_t bytes, int64_t *count) {
  size_t staged = count == &counts.uploads && !find_allocation(from, 1) ? bytes : 0;
  Copy *copy = work_create(sizeof *copy + staged, run_copy);
  copy->to = to;
  copy->from = staged ? memcpy(copy->staged, from, staged) : from;
  copy->bytes = bytes;
  copy->count = count;
  return &copy->work;
}

static bool demand_host_memory(Call *call, Work *work, const void *start, size_t bytes, CUstream stream) {
  Guarded *memory = find_allocation(start, 1);
  if (!memory) {
    counts.pageable_copies++;
    return demand(call, !position_is_captured(&stream->end), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                  "a captured copy needs pinned memory");
  }
  work_use(work, memory);
  return demand(call, object_kind(memory) == &PINNED && guarded_holds(*memory, start, bytes),
                CUDA_ERROR_INVALID_VALUE, "%zu bytes at %p are not within a pinned allocation", bytes, start);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream) {
  g_auto(Call) call = call_begin(__func__);
  g_autoptr(Work) copy = copy_create((void *)dstDevice, srcHost, ByteCount, &counts.uploads);
  if (demand_stream(&call, hStream) && demand_host_memory(&call, copy, srcHost, ByteCount, hStream) &&
      demand_device_memory(&call, copy, (void *)dstDevice, ByteCount, "the target"))
    stream_add(hStream, copy);
  return call.status;
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  g_auto(Call) call = call_begin(__func__);
  g_autoptr(Work) copy = copy_create(dstHost, (void *)srcDevice, ByteCount, &counts.downloads);
  if (demand_stream(&call, hStream) && demand_host_memory(&call, copy, dstHost, ByteCount, hStream) &&
      demand_device_memory(&call, copy, (void *)srcDevice, ByteCount, "the source"))
    stream_add(hStream, copy);
  return call.status;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  g_auto(Call) call = call_begin(__func__);
  g_autoptr(Work) copy = copy_create((void *)dstDevice, (void *)srcDevice, ByteCount, &counts.device_copies);
  if (demand_stream(&call, hStream) &&
      demand_device_memory(&call, copy, (void *)dstDevice, ByteCount, "the target") &&
      demand_device_memory(&call, copy, (void *)srcDevice, ByteCount, "the source") &&
      demand(&call, MAX(dstDevice, srcDevice) - MIN(dstDevice, srcDevice) >= ByteCount,
             CUDA_ERROR_INVALID_VALUE, "the source and the target overlap"))
    stream_add(hStream, copy);
  return call.status;
}

typedef struct {
  Work work;
  uint32_t *words, value;
  size_t count;
} Fill;

static void run_fill(const Work *work) {
  const Fill *fill = (const Fill *)work;
  for (size_t i = 0; i < fill->count; i++)
    fill->words[i] = fill->value;
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream) {
  g_auto(Call) call = call_begin(__func__);
  g_autoptr(Work) work = work_create(sizeof(Fill), run_fill);
  *(Fill *)work = (Fill){*work, (uint32_t *)dstDevice, ui, N};
  if (demand_stream(&call, hStream) &&
      demand(&call, dstDevice % sizeof ui == 0, CUDA_ERROR_INVALID_VALUE, "the target is misaligned") &&
      demand_device_memory(&call, work, (void *)dstDevice, N * sizeof ui, "the target"))
    stream_add(hStream, work);
  return call.status;
}
