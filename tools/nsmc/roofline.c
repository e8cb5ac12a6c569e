#include "tools/nsmc/roofline.h"

#include "ops/ops.h"
#include "runtime/device/executable.h"
#include "tools/nsmc/progress.h"

#include <math.h>

#define PREFIX "roof."

// Devices differ a thousandfold, so each probe grows until its runs are long, or it has reached its last
// size.
enum { FIRST_SIDE = 96, LAST_SIDE = 6144, FIRST_STREAM_BYTES = 128 << 10, STREAM_GROWTH = 4 };
static const double SECONDS_PER_PROBE = 0.012, LONG_PRODUCT = 0.002, LONG_STREAM = 0.02;

// Of a probe's fastest launch in its best run.
typedef struct {
  double flops_per_second, bytes_per_second;
  double seconds; // of the shortest run, by the clock
} Pace;

static Graph *product_probe(int64_t side) {
  Graph *graph = graph_create();
  NodeId a = op_variable(graph, PREFIX "a", ROLE_INPUT, SHAPE(side, side));
  NodeId b = op_variable(graph, PREFIX "b", ROLE_INPUT, SHAPE(side, side));
  graph_output(graph, PREFIX "c", op_einsum(graph, a, (int[]){0, 1}, b, (int[]){1, 2}, (int[]){0, 2}, 2));
  return graph;
}

// In place, since a cache reads a line before it overwrites it, and that traffic would go uncounted.
static Graph *stream_probe(int64_t bytes) {
  Graph *graph = graph_create();
  NodeId x = op_variable(graph, PREFIX "x", ROLE_STATE, SHAPE(bytes / (int64_t)sizeof(float)));
  NodeId next = op_binary(graph, SCALAR_ADD, x, op_constant(graph, 1));
  graph_variable(graph, PREFIX "x")->next = next;
  return graph;
}

static void note_rates(const Program *program, const double *seconds, Pace *pace) {
  for (int p = 0, number = 0; p < program->phases.count; p++) {
    const Phase *phase = &program->phases.items[p];
    for (int i = 0; i < phase->launch_count; i++, number++) {
      double per_second = seconds[number] > 0 ? (double)phase->parts / seconds[number] : 0;
      pace->flops_per_second = fmax(pace->flops_per_second, (double)phase->launches[i].flops * per_second);
      pace->bytes_per_second = fmax(pace->bytes_per_second, (double)phase->launches[i].bytes * per_second);
    }
  }
}

static bool time_probe(Executable *executable, Pace *pace, GError **error) {
  const Program *program = executable_program(executable);
  *pace = (Pace){.seconds = INFINITY};
  double end = seconds_now() + SECONDS_PER_PROBE;
  // The first run fills the caches and wakes the threads.
  for (int runs = 0; runs < 2 || seconds_now() < end; runs++) {
    g_autofree double *seconds = g_new0(double, program_launch_count(program));
    double start = seconds_now();
    if (!executable_profile(executable, seconds, error))
      return false;
    pace->seconds = fmin(pace->seconds, seconds_now() - start);
    if (runs > 0)
      note_rates(program, seconds, pace);
  }
  return true;
}

// Takes the graph. What the user switched off does not lower a roof.
static bool run_probe(Engine *engine, Graph *probe, Pace *pace, GError **error) {
  g_autoptr(Graph) graph = probe;
  CompileOptions options = {.target = engine_compilation(engine)->target};
  Executable *executable = executable_from_program(engine, compile(graph, &options), error);
  bool timed = executable && time_probe(executable, pace, error);
  executable_destroy(executable);
  engine_drop(engine, PREFIX);
  return timed;
}

static bool measure_products(Engine *engine, Roofs *roofs, GError **error) {
  Pace pace = {0};
  for (int64_t side = FIRST_SIDE; side <= LAST_SIDE && pace.seconds < LONG_PRODUCT; side *= 2) {
    if (!run_probe(engine, product_probe(side), &pace, error))
      return false;
    roofs->flops_per_second = fmax(roofs->flops_per_second, pace.flops_per_second);
  }
  return true;
}

static bool measure_streams(Engine *engine, Roofs *roofs, GError **error) {
  Pace pace = {0};
  int64_t bytes = FIRST_STREAM_BYTES;
  do {
    if (!run_probe(engine, stream_probe(bytes), &pace, error))
      return false;
    roofs->streams[roofs->stream_count++] = (StreamRoof){bytes, pace.bytes_per_second};
    bytes *= STREAM_GROWTH;
  } while (roofs->stream_count < MOST_STREAMS && pace.seconds < LONG_STREAM &&
           bytes < engine_free_bytes(engine) / 2);
  // A small pass that is slower than a larger one shows the cost of starting it, which is no roof.
  for (StreamRoof *stream = &roofs->streams[roofs->stream_count - 1]; stream > roofs->streams; stream--)
    stream[-1].bytes_per_second = fmax(stream[-1].bytes_per_second, stream->bytes_per_second);
  return true;
}

bool roofs_measure(Engine *engine, Roofs *roofs, GError **error) {
  *roofs = (Roofs){0};
  return measure_products(engine, roofs, error) && measure_streams(engine, roofs, error);
}

double roofs_bandwidth(const Roofs *roofs, int64_t working_bytes) {
  int last = roofs->stream_count - 1;
  while (last > 0 && roofs->streams[last].working_bytes > working_bytes)
    last--;
  return roofs->streams[last].bytes_per_second;
}
