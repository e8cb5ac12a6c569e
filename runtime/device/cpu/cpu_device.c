#include "runtime/device/cpu/cpu_device.h"

#include "runtime/device/cpu/c_toolchain.h"
#include "runtime/device/cpu/host.h"
#include "runtime/device/cpu/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

typedef struct {
  Device base;
  Pool *pool;
  KernelCache *cache;
  int64_t free_bytes; // what this process may use, less what this device holds
} CpuDevice;

static int64_t cpu_free_bytes(const Device *device) {
  return ((const CpuDevice *)device)->free_bytes;
}

// The pages arrive when they are first used, and so near the thread that uses them.
static void *map_zeros(size_t bytes) {
  void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return NULL;
  madvise(start, bytes, MADV_HUGEPAGE); // only advice: its refusal changes no result
  return start;
}

static void *allocate_zeros(size_t bytes) {
  void *start = NULL;
  return posix_memalign(&start, BUFFER_ALIGNMENT, bytes) == 0 ? memset(start, 0, bytes) : NULL;
}

static bool cpu_allocate(Device *device, int64_t floats, DeviceMemory *memory, GError **error) {
  CpuDevice *cpu = (CpuDevice *)device;
  // Linux grants more than it has, and kills the process that touches it; so the limit is checked here.
  if (floats > cpu->free_bytes / (int64_t)sizeof(float))
    return fail_for_memory(error, device->place, floats * (int64_t)sizeof(float), cpu->free_bytes);
  size_t bytes = floats * sizeof(float);
  void *start = bytes >= HUGE_PAGE ? map_zeros(bytes) : allocate_zeros(bytes);
  if (!start)
    return fail_with(error, "not enough memory: the system refused %zu more bytes; try a smaller batch",
                     bytes);
  cpu->free_bytes -= (int64_t)bytes;
  *memory = (DeviceMemory){.address.pointer = start, .floats = floats};
  return true;
}

static void cpu_release(Device *device, DeviceMemory memory) {
  ((CpuDevice *)device)->free_bytes += memory.floats * (int64_t)sizeof(float);
  if (memory.floats * sizeof(float) >= HUGE_PAGE)
    munmap(memory.address.pointer, memory.floats * sizeof(float));
  else
    free(memory.address.pointer);
}

static bool cpu_write(G_GNUC_UNUSED Device *device, DeviceMemory memory, const float *values,
                      G_GNUC_UNUSED GError **error) {
  memcpy(memory.address.pointer, values, memory.floats * sizeof(float));
  return true;
}

static bool cpu_read(G_GNUC_UNUSED Device *device, DeviceMemory memory, float *values,
                     G_GNUC_UNUSED GError **error) {
  memcpy(values, memory.address.pointer, memory.floats * sizeof(float));
  return true;
}

static LoadedProgram *cpu_load(Device *device, const Program *program, const Bindings *bindings,
                               GError **error) {
  g_assert(program->target.dialect == DIALECT_C && program->target.workers == device->target.workers);
  g_autofree void **functions = g_new(void *, program->kernels.count);
  if (!kernel_cache_load(((CpuDevice *)device)->cache, program, functions, error))
    return NULL;
  return plan_create(program, functions, bindings);
}

static void cpu_unload(G_GNUC_UNUSED Device *device, LoadedProgram *loaded) {
  plan_destroy(loaded);
}

static bool cpu_run(Device *device, LoadedProgram *loaded, int first_phase, double *seconds,
                    G_GNUC_UNUSED GError **error) {
  plan_run(loaded, ((CpuDevice *)device)->pool, first_phase, seconds);
  return true;
}

// A run has ended when it returns.
static bool cpu_wait(G_GNUC_UNUSED Device *device, G_GNUC_UNUSED GError **error) {
  return true;
}

static char *cpu_identify(G_GNUC_UNUSED const Device *device) {
  return host_identity();
}

static void cpu_destroy(Device *device) {
  CpuDevice *cpu = (CpuDevice *)device;
  pool_destroy(cpu->pool);
  kernel_cache_destroy(cpu->cache);
  g_free(device->description);
  g_free(cpu);
}

static const DeviceMethods CPU_METHODS = {.free_bytes = cpu_free_bytes,
                                          .allocate = cpu_allocate,
                                          .release = cpu_release,
                                          .write = cpu_write,
                                          .read = cpu_read,
                                          .load = cpu_load,
                                          .unload = cpu_unload,
                                          .run = cpu_run,
                                          .wait = cpu_wait,
                                          .identify = cpu_identify,
                                          .destroy = cpu_destroy};

Target cpu_target(const EngineOptions *options) {
  int lanes = options->lanes ? options->lanes : host_lanes();
  bool pairs = options->precision == PRECISION_BF16 && (options->lanes || host_gains_from_bf16());
  return (Target){.dialect = DIALECT_C,
                  .lanes = lanes,
                  .registers = host_vector_registers(lanes),
                  .workers = options->threads ? options->threads : host_threads(),
                  .cache_bytes = options->cache_bytes ? options->cache_bytes : host_cache_bytes(),
                  .precision = pairs ? PRECISION_BF16 : PRECISION_F32};
}

static char *describe(Target target, Precision wanted) {
  g_autofree char *width =
      target.lanes == host_lanes() ? g_strdup("") : g_strdup_printf(", %d lanes", target.lanes);
  g_autofree char *precision =
      target.precision == wanted ? g_strdup("")
                                 : g_strdup_printf(" (in f32: it has no faster %s)", PRECISION_NAMES[wanted]);
  return g_strdup_printf("CPU, %d thread%s, %s%s%s", target.workers, target.workers == 1 ? "" : "s",
                         host_vector_name(), width, precision);
}

Device *cpu_device_create(const EngineOptions *options, GError **error) {
  Target target = cpu_target(options);
  Pool *pool = pool_create(target.workers, error);
  if (!pool)
    return NULL;
  CpuDevice *cpu = g_new(CpuDevice, 1);
  *cpu = (CpuDevice){.base = {.methods = &CPU_METHODS,
                              .target = target,
                              .place = "this machine",
                              .description = describe(target, options->precision)},
                     .pool = pool,
                     .cache = kernel_cache_create(&C_TOOLCHAIN, NULL, options),
                     .free_bytes = host_memory_bytes()};
  return &cpu->base;
}
