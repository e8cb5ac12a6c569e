#include "runtime/device/cuda/replay.h"

#include "runtime/device/cuda/product.h"

typedef struct {
  int phase, branch;
  CudaFunction *function;
  unsigned blocks, shared_bytes;
  void **parameters; // each points at a Word
  Product *product;  // if not NULL, it runs in place of the function
} BoundLaunch;

struct Replay {
  Arena *arena;
  const Gpu *gpu;
  const Program *program;
  VECTOR(BoundLaunch) launches; // by phase
  int generated_products;
  CudaAddress workspaces[GPU_BRANCHES];
  CudaGraphExecutable *graph; // NULL if the setup is all there is
};

// ---- Binding

static BoundLaunch bind_launch(Replay *replay, const Launch *launch, void *const *functions,
                               const Bindings *bindings) {
  const Program *program = replay->program;
  Word *words = ARENA_NEW(replay->arena, Word, launch->argument_count);
  BoundLaunch bound = {.function = functions[launch->kernel],
                       .blocks = (unsigned)launch->tasks,
                       .shared_bytes = (unsigned)program->kernels.items[launch->kernel].shared_bytes,
                       .parameters = ARENA_NEW(replay->arena, void *, launch->argument_count)};
  for (int i = 0; i < launch->argument_count; i++) {
    words[i] = argument_value(&launch->arguments[i], bindings, (Turn){0});
    bound.parameters[i] = &words[i];
  }
  if (launch->product) {
    bound.product = product_create(replay->gpu, launch->product, words, program->target.precision);
    replay->generated_products += !bound.product;
  }
  return bound;
}

static void bind_launches(Replay *replay, void *const *functions, const Bindings *bindings) {
  for (int number = 0; number < replay->program->phases.count; number++) {
    const Phase *phase = &replay->program->phases.items[number];
    g_assert(phase->kind == PHASE_CONCURRENT);
    for (int i = 0; i < phase->launch_count; i++) {
      BoundLaunch bound = bind_launch(replay, &phase->launches[i], functions, bindings);
      bound.phase = number;
      bound.branch = i % GPU_BRANCHES;
      VECTOR_PUSH(replay->arena, replay->launches, bound);
    }
  }
}

// A kernel must opt in to more than 48 KiB, its static shared memory included; so every kernel does.
static bool grant_shared_memory(const Replay *replay, void *const *functions, GError **error) {
  const CudaDriver *driver = &replay->gpu->driver;
  const Kernel *kernels = replay->program->kernels.items;
  CudaStatus status = 0;
  for (int i = 0; status == 0 && i < replay->program->kernels.count; i++)
    if (kernels[i].shared_bytes > 0)
      status = driver->cuFuncSetAttribute(functions[i], CUDA_FUNCTION_MOST_SHARED_BYTES,
                                          (int)kernels[i].shared_bytes);
  return cuda_check(driver, status, "give a kernel its shared memory", error);
}

static bool allocate_workspaces(Replay *replay, GError **error) {
  size_t bytes[GPU_BRANCHES] = {0};
  for (int i = 0; i < replay->launches.count; i++) {
    const BoundLaunch *launch = &replay->launches.items[i];
    if (launch->product)
      bytes[launch->branch] = MAX(bytes[launch->branch], product_workspace_bytes(launch->product));
  }
  for (int branch = 0; branch < GPU_BRANCHES; branch++)
    if (bytes[branch] > 0 && !gpu_allocate(replay->gpu, bytes[branch], &replay->workspaces[branch], error))
      return false;
  return true;
}

// ---- Starting launches

static bool start_launch(const Replay *replay, const BoundLaunch *launch, CudaStream *stream,
                         GError **error) {
  if (launch->product)
    return product_start(launch->product, replay->workspaces[launch->branch], stream, error);
  const CudaDriver *driver = &replay->gpu->driver;
  CudaStatus status = driver->cuLaunchKernel(launch->function, launch->blocks, 1, 1, CUDA_BLOCK_THREADS, 1, 1,
                                             launch->shared_bytes, stream, launch->parameters, NULL);
  return cuda_check(driver, status, "start a kernel", error);
}

// The other branches leave the first when the phase begins, and rejoin it when the phase ends.
static bool start_phase(const Replay *replay, const BoundLaunch *launches, int count, GError **error) {
  const Gpu *gpu = replay->gpu;
  CudaStream *const *streams = gpu->streams;
  int branches = MIN(count, GPU_BRANCHES);
  for (int branch = 1; branch < branches; branch++)
    if (!gpu_order(gpu, streams[0], streams[branch], error))
      return false;
  for (int i = 0; i < count; i++)
    if (!start_launch(replay, &launches[i], streams[launches[i].branch], error))
      return false;
  for (int branch = 1; branch < branches; branch++)
    if (!gpu_order(gpu, streams[branch], streams[0], error))
      return false;
  return true;
}

static bool start_phases(const Replay *replay, int first, int end, GError **error) {
  const BoundLaunch *launches = replay->launches.items;
  for (int number = 0, done = 0; number < end; number++) {
    int count = replay->program->phases.items[number].launch_count;
    if (number >= first && !start_phase(replay, &launches[done], count, error))
      return false;
    done += count;
  }
  return true;
}

// Capture freezes every argument. That is safe, since they are all addresses and sizes: whatever changes from
// run to run is a variable in the GPU's memory.
static bool capture(Replay *replay, GError **error) {
  const CudaDriver *driver = &replay->gpu->driver;
  CudaStream *stream = replay->gpu->streams[0];
  if (!cuda_check(driver, driver->cuStreamBeginCapture_v2(stream, CUDA_CAPTURE_THREAD_LOCAL), "begin a graph",
                  error))
    return false;
  bool recorded = start_phases(replay, replay->program->setup_phases, replay->program->phases.count, error);
  CudaGraph *graph = NULL;
  CudaStatus status = driver->cuStreamEndCapture(stream, &graph); // after a failure too, to free the stream
  if (recorded && status == 0)
    status = driver->cuGraphInstantiateWithFlags(&replay->graph, graph, 0);
  if (graph)
    driver->cuGraphDestroy(graph);
  return recorded && cuda_check(driver, status, "make a graph", error);
}

// ---- The whole

Replay *replay_create(const Gpu *gpu, const Program *program, void *const *functions,
                      const Bindings *bindings, GError **error) {
  Arena *arena = arena_create();
  g_autoptr(Replay) replay = ARENA_NEW(arena, Replay, 1);
  *replay = (Replay){.arena = arena, .gpu = gpu, .program = program};
  bind_launches(replay, functions, bindings);
  bool ready = grant_shared_memory(replay, functions, error) && allocate_workspaces(replay, error) &&
               (program_cost(program).launches == 0 || capture(replay, error));
  return ready ? g_steal_pointer(&replay) : NULL;
}

void replay_destroy(Replay *replay) {
  const CudaDriver *driver = &replay->gpu->driver;
  if (replay->graph)
    driver->cuGraphExecDestroy(replay->graph);
  for (int branch = 0; branch < GPU_BRANCHES; branch++)
    if (replay->workspaces[branch])
      driver->cuMemFree_v2(replay->workspaces[branch]);
  for (int i = 0; i < replay->launches.count; i++)
    g_clear_pointer(&replay->launches.items[i].product, product_destroy);
  arena_destroy(replay->arena);
}

int replay_generated_products(const Replay *replay) {
  return replay->generated_products;
}

bool replay_run(const Replay *replay, int first_phase, GError **error) {
  const Gpu *gpu = replay->gpu;
  return start_phases(replay, first_phase, replay->program->setup_phases, error) &&
         (!replay->graph ||
          cuda_check(&gpu->driver, gpu->driver.cuGraphLaunch(replay->graph, gpu->streams[0]), "run a graph",
                     error));
}

static bool time_launch(const Replay *replay, const BoundLaunch *launch, double *seconds, GError **error) {
  const Gpu *gpu = replay->gpu;
  const CudaDriver *driver = &gpu->driver;
  float milliseconds = 0;
  bool timed = gpu_mark(gpu, gpu->start, error) && start_launch(replay, launch, gpu->streams[0], error) &&
               gpu_mark(gpu, gpu->end, error) && gpu_wait(gpu, error) &&
               cuda_check(driver, driver->cuEventElapsedTime(&milliseconds, gpu->start, gpu->end),
                          "time a kernel", error);
  *seconds += 1e-3 * milliseconds;
  return timed;
}

bool replay_time(const Replay *replay, int first_phase, double *seconds, GError **error) {
  for (int i = 0; i < replay->launches.count; i++) {
    const BoundLaunch *launch = &replay->launches.items[i];
    if (launch->phase >= first_phase && !time_launch(replay, launch, &seconds[i], error))
      return false;
  }
  return true;
}
