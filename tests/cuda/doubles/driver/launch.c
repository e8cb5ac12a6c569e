// Launching a kernel: the limits are checked and the arguments copied at once, and the emulator runs later.
#include "tests/cuda/doubles/driver/memory.h"
#include "tests/cuda/doubles/driver/modules.h"
#include "tests/cuda/doubles/driver/streams.h"
#include "tests/cuda/doubles/emulator/grid.h"
#include "tests/cuda/doubles/settings.h"

#include <string.h>

// Toolkits before CUDA 12.1 allow 4 KiB of parameters.
enum { MOST_PARAMETERS = 4096 / 8, MOST_BLOCKS_Y_Z = 65535, MOST_THREADS_Z = 64 };

// The work uses the function first, and then the allocations.
typedef struct {
  Work work;
  Grid grid;
  unsigned long long arguments[];
} Launch;

// ---- Running

static char *quote_line(const char *text, int line) {
  for (int i = 1; i < line && text; i++)
    text = strchr(text + 1, '\n');
  if (line == 0 || !text)
    return g_strdup("");
  text += strspn(text, "\n ");
  return g_strdup_printf("\n  line %d: %.*s", line, (int)strcspn(text, "\n"), text);
}

static void run_soundly(CUfunction function, const Grid *grid) {
  GridFault fault = grid_run(grid);
  if (!fault.message)
    return;
  g_autofree char *quotation = quote_line(function->text, fault.line);
  complain("%s: %s%s", function->name, fault.message, quotation);
  g_free(fault.message);
  context_ruin(CUDA_ERROR_LAUNCH_FAILED);
}

// Each number that the kernel changes comes out 1/16 too large: plausible, but beyond any rounding.
static void run_faultily(CUfunction function, const Grid *grid) {
  g_autoptr(GPtrArray) before = g_ptr_array_new_with_free_func(g_free);
  for (int i = 0; i < grid->memory_count; i++)
    g_ptr_array_add(before, g_memdup2(grid->memory[i].start, grid->memory[i].bytes));
  run_soundly(function, grid);
  for (int i = 0; i < grid->memory_count; i++) {
    const uint32_t *old = before->pdata[i], *new = (const uint32_t *)grid->memory[i].start;
    for (size_t j = 0; j < grid->memory[i].bytes / sizeof(float); j++)
      if (new[j] != old[j])
        ((float *)grid->memory[i].start)[j] *= 1.0625F;
  }
}

static void run_launch(const Work *work) {
  Grid grid = ((const Launch *)work)->grid;
  grid.memory_count = (int)work->uses->len - 1;
  g_autofree Guarded *memory = g_new(Guarded, grid.memory_count);
  for (int i = 0; i < grid.memory_count; i++)
    memory[i] = *(const Guarded *)work->uses->pdata[i + 1];
  grid.memory = memory;
  (setting_number("FAULTY", 0) ? run_faultily : run_soundly)(work->uses->pdata[0], &grid);
  counts.kernels++;
}

// ---- Launching

static int count_parameters(const EmulatedKernel *kernel) {
  int count = 0;
  while (kernel->parameters[count].bytes)
    count++;
  return count;
}

static bool demand_limits(Call *call, CUfunction function, const Grid *grid) {
  const CUresult invalid = CUDA_ERROR_INVALID_VALUE;
  EmulatedIndex blocks = grid->blocks, threads = grid->threads;
  double thread_count = (double)threads.x * threads.y * threads.z;
  return demand(call, blocks.x && blocks.y && blocks.z && thread_count > 0, invalid, "an empty grid") &&
         demand(call, blocks.x <= G_MAXINT32 && MAX(blocks.y, blocks.z) <= MOST_BLOCKS_Y_Z, invalid,
                "a grid of %u by %u by %u blocks", blocks.x, blocks.y, blocks.z) &&
         demand(call,
                thread_count <= MIN(grid->kernel->most_threads, MOST_THREADS) && threads.z <= MOST_THREADS_Z,
                invalid, "%s cannot have %.0f threads in a block", function->name, thread_count) &&
         demand(call, grid->shared_bytes <= (size_t)function->most_shared_bytes, invalid,
                "%s asks for %zu bytes of shared memory, and has opted in to %d", function->name,
                grid->shared_bytes, function->most_shared_bytes) &&
         demand(call, count_parameters(grid->kernel) <= MOST_PARAMETERS, invalid,
                "%s has more than 4 KiB of parameters", function->name);
}

static bool take_arguments(Call *call, Launch *launch, CUfunction function, void *const *values) {
  for (int i = 0; function->kernel->parameters[i].bytes; i++) {
    EmulatedParameter parameter = function->kernel->parameters[i];
    if (!demand(call, values && values[i], CUDA_ERROR_INVALID_VALUE, "%s lacks argument %d", function->name,
                i))
      return false;
    memcpy(&launch->arguments[i], values[i], parameter.bytes);
    if (!parameter.is_pointer)
      continue;
    Guarded *memory = find_allocation((void *)launch->arguments[i], 1);
    if (!demand(call, memory != NULL, CUDA_ERROR_INVALID_VALUE, "argument %d of %s points into no allocation",
                i, function->name))
      return false;
    work_use(&launch->work, memory);
  }
  return true;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void **kernelParams, void **extra) {
  g_auto(Call) call = call_begin(__func__);
  if (!demand_stream(&call, hStream) || !demand_object(&call, f, &FUNCTION) ||
      !demand(&call, !extra, CUDA_ERROR_INVALID_VALUE, "the double takes no packed arguments"))
    return call.status;
  g_autoptr(Work) work =
      work_create(sizeof(Launch) + count_parameters(f->kernel) * sizeof(unsigned long long), run_launch);
  Launch *launch = (Launch *)work;
  launch->grid = (Grid){.kernel = f->kernel,
                        .arguments = launch->arguments,
                        .blocks = {gridDimX, gridDimY, gridDimZ},
                        .threads = {blockDimX, blockDimY, blockDimZ},
                        .shared_bytes = sharedMemBytes};
  work_use(work, f);
  if (demand_limits(&call, f, &launch->grid) && take_arguments(&call, launch, f, kernelParams))
    stream_launch(hStream, work);
  return call.status;
}
