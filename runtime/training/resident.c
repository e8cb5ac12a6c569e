#include "runtime/training/resident.h"

#include "ops/ops.h"
#include "runtime/training/batch.h"

#define RESIDENT_PREFIX "resident."
#define FRAMES RESIDENT_PREFIX "frames" // [frames of all trajectories, values]
#define DRAWS RESIDENT_PREFIX "draws"   // [DRAW_FIELDS, batch], so that a step needs one copy

enum { DRAW_START, DRAW_TARGET, DRAW_LEAD_TIME, DRAW_FIELDS };

// Rows are numbered in float32, which counts exactly up to here.
enum { MOST_ROWS = 1 << 24 };

// The rest stays free for the libraries, and for whoever shares the GPU.
static const double MOST_OF_FREE_MEMORY = 0.75;

struct ResidentData {
  Engine *engine;
  const Pairs *pairs;
  int64_t batch;
  Executable *gather;
  Channel *draws;
};

static Shape frames_shape(const Pairs *pairs) {
  return SHAPE(pairs->part.trajectories * pairs->dataset->frames, frame_size(pairs->dataset->facts));
}

bool resident_data_suits(const Engine *engine, const Pairs *pairs) {
  Shape shape = frames_shape(pairs);
  return !engine_is_host(engine) && shape.size[0] <= MOST_ROWS && shape_count(shape) <= MAX_ELEMENTS &&
         (double)shape_count(shape) * sizeof(float) <=
             MOST_OF_FREE_MEMORY * (double)engine_free_bytes(engine);
}

static NodeId draw_field(Graph *graph, int64_t batch, int field) {
  NodeId draws = op_variable(graph, DRAWS, ROLE_INPUT, SHAPE(DRAW_FIELDS, batch));
  return op_reshape(graph, op_slice(graph, draws, 0, field, 1, 1), SHAPE(batch));
}

static NodeId drawn_frames(Graph *graph, const ResidentData *data, int field) {
  NodeId frames = op_variable(graph, FRAMES, ROLE_INPUT, frames_shape(data->pairs));
  return op_reshape(graph, op_gather(graph, frames, draw_field(graph, data->batch, field)),
                    batch_shape(data->pairs->dataset->facts, data->batch));
}

// Its outputs are the step's inputs.
static Graph *gather_graph(const ResidentData *data) {
  Graph *graph = graph_create();
  graph_output(graph, INPUT_START, drawn_frames(graph, data, DRAW_START));
  graph_output(graph, INPUT_TARGET, drawn_frames(graph, data, DRAW_TARGET));
  graph_output(graph, INPUT_LEAD_TIME, draw_field(graph, data->batch, DRAW_LEAD_TIME));
  return graph;
}

ResidentData *resident_data_create(Engine *engine, const Pairs *pairs, int64_t batch, GError **error) {
  g_autoptr(ResidentData) data = g_new(ResidentData, 1);
  *data = (ResidentData){.engine = engine, .pairs = pairs, .batch = batch};
  g_autoptr(Graph) graph = gather_graph(data);
  const float *values = dataset_frame(pairs->dataset, pairs->part.first_trajectory, 0);
  bool ready = engine_write(engine, FRAMES, frames_shape(pairs), values, error) &&
               (data->gather = executable_create(engine, graph, error)) &&
               (data->draws = channel_create(engine, DRAWS, SHAPE(DRAW_FIELDS, batch), TO_DEVICE, error));
  return ready ? g_steal_pointer(&data) : NULL;
}

void resident_data_destroy(ResidentData *data) {
  executable_destroy(data->gather);
  g_clear_pointer(&data->draws, channel_destroy);
  engine_drop(data->engine, RESIDENT_PREFIX);
  g_free(data);
}

bool resident_data_gather(ResidentData *data, const Pair *pairs, GError **error) {
  const Dataset *dataset = data->pairs->dataset;
  float *draws = channel_claim(data->draws, error);
  for (int64_t slot = 0; draws && slot < data->batch; slot++) {
    int64_t first_row = (pairs[slot].trajectory - data->pairs->part.first_trajectory) * dataset->frames;
    draws[DRAW_START * data->batch + slot] = (float)(first_row + pairs[slot].start);
    draws[DRAW_TARGET * data->batch + slot] = (float)(first_row + pairs[slot].target);
    draws[DRAW_LEAD_TIME * data->batch + slot] = lead_time(dataset, pairs[slot]);
  }
  return draws && channel_send(data->draws, error) && executable_run(data->gather, error);
}
