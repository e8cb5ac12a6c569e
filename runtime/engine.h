// Running graphs: an engine is a device with named tensors in its memory, and an executable is a graph
// compiled for it, whose variables are the tensors of the same names.
#pragma once

#include "compiler/compile.h"
#include "runtime/error.h"

typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA } DeviceKind;

typedef struct {
  DeviceKind device;
  int threads; // 0: as many as affinity and cgroup limits allow
  // Of the CPU's vectors; 0: the widest that the host has. Any other width runs on any host, and in bf16 too.
  int lanes;
  int gpu;             // which of the visible ones, counting round them
  int64_t cache_bytes; // that a thread of the CPU has to itself; 0: the host's
  Precision precision;
  SwitchOff switched_off;
  // If set, it is called from the caller's thread while kernels that the cache lacks are compiled.
  void (*on_compile)(void *context, int done, int total);
  void *context;
} EngineOptions;

extern const char *const PRECISION_NAMES[];

// Fails if a value is out of range.
bool engine_check_options(const EngineOptions *options, GError **error);

// What an engine with these options would compile for. CUDA needs no GPU, and DEVICE_AUTO counts as the CPU.
CompileOptions engine_compile_options(const EngineOptions *options);

typedef struct Engine Engine;

Engine *engine_create(const EngineOptions *options, GError **error);
// On the same device, with tensors of its own. It compiles without telling.
Engine *engine_create_twin(const Engine *engine, GError **error);
// After its executables.
void engine_destroy(Engine *engine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Engine, engine_destroy)

// For people: "CPU, 2 threads, AVX2". It names any slower path that is taken, so it is good only until the
// next executable is made.
const char *engine_describe(const Engine *engine);
// The hardware, its software and the compiler's options, for the caller to free.
char *engine_identity(const Engine *engine);
const CompileOptions *engine_compilation(const Engine *engine);
// Whether the device's memory is the host's.
bool engine_is_host(const Engine *engine);

// For the work under way.
bool engine_wait(Engine *engine, GError **error);

int64_t engine_free_bytes(const Engine *engine);
// For the program's arena, and for those of its variables that the engine does not hold yet.
int64_t engine_needed_bytes(const Engine *engine, const Program *program);
// Fails with ENGINE_ERROR_MEMORY if the graph or its initial weights could not run. It allocates no tensor.
bool engine_check_room(Engine *engine, const Graph *graph, GError **error);

// Makes the tensor if it is new. One that exists keeps its shape: another is an error.
bool engine_write(Engine *engine, const char *name, Shape shape, const float *values, GError **error);
bool engine_write_scalar(Engine *engine, const char *name, double value, GError **error);
// Waits for the work under way. The tensor must exist.
bool engine_read(Engine *engine, const char *name, float *values, GError **error);
// False if there is no such tensor.
bool engine_shape(const Engine *engine, const char *name, Shape *shape);
// The names that begin with `prefix`, sorted, for the caller to free with g_strfreev.
char **engine_names(const Engine *engine, const char *prefix);
// Frees the tensors whose names begin with `prefix`. No executable may still use them.
void engine_drop(Engine *engine, const char *prefix);

// Sets CLOCK_STEP to 0, and the other two.
bool engine_start_clock(Engine *engine, int64_t steps, int64_t seed, GError **error);

// Gives their initial values to those parameters of the graph that the engine does not hold yet.
bool engine_initialize(Engine *engine, const Graph *graph, GError **error);

typedef struct Executable Executable;

// A parameter that the graph reads must exist; any other variable that does not is made, as zeros.
// If they and the arena do not fit, the error is ENGINE_ERROR_MEMORY.
Executable *executable_create(Engine *engine, const Graph *graph, GError **error);
void executable_destroy(Executable *executable);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Executable, executable_destroy)

// One run of the graph. It allocates nothing, and may return before a GPU has finished.
bool executable_run(Executable *executable, GError **error);

// The same, and adds to seconds[i] the time that the program's launch i took, summed over workers.
// Launches are numbered through the phases in order.
bool executable_profile(Executable *executable, double *seconds, GError **error);

// Like the profile, it leaves out the graph's loops.
const Program *executable_program(const Executable *executable);

// An executable, and how often a run of the whole starts it.
typedef struct {
  Executable *executable;
  int64_t times;
} ExecutablePart;

// Of ExecutablePart: those of the graph's loops, and last the executable itself. The caller frees the array.
GArray *executable_parts(Executable *executable);
