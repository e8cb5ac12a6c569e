#include "tests/fuzz/exercise.h"

#include "runtime/engine.h"

#include <sys/mman.h>
#include <unistd.h>

// Larger graphs would take most of the fuzzer's time, and reach little more code.
enum { MOST_NODES_COMPILED = 120, BATCH = 2 };

const char *file_holding(const uint8_t *bytes, size_t size) {
  static char path[32];
  static int descriptor;
  if (!*path) {
    descriptor = memfd_create("input", MFD_CLOEXEC);
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  }
  if (pwrite(descriptor, bytes, size, 0) != (ssize_t)size || ftruncate(descriptor, (off_t)size) != 0)
    g_error("cannot write %s", path);
  return path;
}

typedef struct {
  CompileOptions options;
  Inspector *inspect;
  const void *context;
} Exercise;

static void compile_and_drop(Graph *graph, const CompileOptions *options) {
  program_destroy(compile(graph, options));
  graph_destroy(graph);
}

// Takes the graph. Without one there must be an error, which is then cleared.
static void exercise_graph(const Exercise *exercise, Graph *graph, GError **error) {
  g_assert(!graph != !*error);
  g_clear_error(error);
  if (graph && exercise->inspect)
    exercise->inspect(graph, exercise->context);
  if (!graph || graph->nodes.count > MOST_NODES_COMPILED) {
    graph_destroy(graph);
    return;
  }
  compile_and_drop(compile_initializer(graph), &exercise->options);
  for (int i = 0; i < graph->loops.count; i++)
    for (LoopPart part = LOOP_START; part <= LOOP_TRIP; part++)
      compile_and_drop(compile_loop_part(graph, &graph->loops.items[i], part), &exercise->options);
  compile_and_drop(graph, &exercise->options);
}

void exercise_module(Module *module, DataFacts facts, size_t choice, Inspector *inspect,
                     const void *context) {
  static const EngineOptions TARGETS[] = {
      {.device = DEVICE_CPU, .threads = 1, .lanes = 8, .cache_bytes = 1 << 20},
      {.device = DEVICE_CPU, .threads = 3, .lanes = 16, .cache_bytes = 1 << 20, .precision = PRECISION_BF16},
      {.device = DEVICE_CPU, .threads = 2, .lanes = 4, .cache_bytes = 1 << 12},
      {.device = DEVICE_CUDA},
  };
  Exercise exercise = {engine_compile_options(&TARGETS[choice % G_N_ELEMENTS(TARGETS)]), inspect, context};
  g_autoptr(GError) error = NULL;
  const DataFacts *given = module_data(module) ? &facts : NULL;
  if (module_declares(module, "forward")) {
    EntryMode mode = choice / G_N_ELEMENTS(TARGETS) % 4 ? ENTRY_OUTPUTS : ENTRY_OUTPUTS_AND_GRADIENTS;
    exercise_graph(&exercise, module_entry(module, given, NULL, 0, mode, &error), &error);
  }
  if (!given || !module_find_latent(module, &facts, &error))
    return;
  if (module_declares(module, "encode")) {
    exercise_graph(&exercise, module_encoding(module, given, BATCH, &error), &error);
    exercise_graph(&exercise, module_decoding(module, given, BATCH, &error), &error);
  }
  exercise_graph(&exercise, module_prediction(module, given, BATCH, &error), &error);
  for (int stage = 0; facts.use.runs > 0 && stage < module_stage_count(module); stage++)
    exercise_graph(&exercise, module_training_step(module, given, stage, NULL, &error), &error);
}
