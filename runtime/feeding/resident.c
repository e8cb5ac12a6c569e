#include "runtime/feeding/resident.h"

#include "ops/ops.h"
#include "runtime/channel.h"

#define RESIDENT_PREFIX "resident."
#define PICKS RESIDENT_PREFIX "picks" // those of each input in turn, so that a step needs one copy

// Rows are numbered in float32, which counts exactly up to here.
enum { MOST_ROWS = 1 << 24 };

// The rest stays free for the libraries, and for whoever shares the GPU.
static const double MOST_OF_FREE_MEMORY = 0.75;

struct ResidentData {
  Engine *engine;
  Gathers gathers;
  Executable *gather;
  Channel *picks;
};

// The first gather that reads the same table as this one.
static int table_owner(const Gathers *gathers, int number) {
  int owner = 0;
  while (gathers->items[owner].table != gathers->items[number].table)
    owner++;
  return owner;
}

static bool owns_table(const Gathers *gathers, int number) {
  return gathers->items[number].table && table_owner(gathers, number) == number;
}

static char *table_name(const Gathers *gathers, int number) {
  return g_strdup_printf(RESIDENT_PREFIX "%d", table_owner(gathers, number));
}

static Shape rows_of(const Gather *gather) {
  return SHAPE(gather->rows, gather->width);
}

bool resident_data_suits(const Engine *engine, const Gathers *gathers) {
  double bytes = 0;
  for (int i = 0; i < gathers->count; i++) {
    int64_t floats = owns_table(gathers, i) ? shape_count(rows_of(&gathers->items[i])) : 0;
    if (gathers->items[i].rows > MOST_ROWS || floats > MAX_ELEMENTS)
      return false;
    bytes += (double)floats * sizeof(float);
  }
  return !engine_is_host(engine) && bytes <= MOST_OF_FREE_MEMORY * (double)engine_free_bytes(engine);
}

static int64_t picks_before(const Gathers *gathers, int number) {
  int64_t picks = 0;
  for (int i = 0; i < number; i++)
    picks += gathers->batch * gathers->items[i].picks;
  return picks;
}

// Its outputs are the step's inputs.
static Graph *gather_graph(const Gathers *gathers) {
  Graph *graph = graph_create();
  NodeId all_picks = op_variable(graph, PICKS, ROLE_INPUT, SHAPE(picks_before(gathers, gathers->count)));
  for (int i = 0; i < gathers->count; i++) {
    const Gather *gather = &gathers->items[i];
    g_autofree char *name = table_name(gathers, i);
    NodeId values =
        op_slice(graph, all_picks, 0, picks_before(gathers, i), gathers->batch * gather->picks, 1);
    if (gather->table)
      values = op_gather(graph, op_variable(graph, name, ROLE_INPUT, rows_of(gather)), values);
    graph_output(graph, gather->name, op_reshape(graph, values, gather->shape));
  }
  return graph;
}

static bool write_tables(Engine *engine, const Gathers *gathers, GError **error) {
  for (int i = 0; i < gathers->count; i++) {
    g_autofree char *name = table_name(gathers, i);
    if (owns_table(gathers, i) && !engine_write(engine, name, rows_of(&gathers->items[i]),
                                                store_values(gathers->items[i].table), error))
      return false;
  }
  return true;
}

ResidentData *resident_data_create(Engine *engine, const Gathers *gathers, GError **error) {
  g_autoptr(ResidentData) data = g_new(ResidentData, 1);
  *data = (ResidentData){.engine = engine, .gathers = *gathers};
  g_autoptr(Graph) graph = gather_graph(gathers);
  bool ready =
      write_tables(engine, gathers, error) && (data->gather = executable_create(engine, graph, error)) &&
      (data->picks = channel_create(engine, PICKS, graph_variable(graph, PICKS)->shape, TO_DEVICE, error));
  return ready ? g_steal_pointer(&data) : NULL;
}

void resident_data_destroy(ResidentData *data) {
  executable_destroy(data->gather);
  g_clear_pointer(&data->picks, channel_destroy);
  engine_drop(data->engine, RESIDENT_PREFIX);
  g_free(data);
}

bool resident_data_gather(ResidentData *data, const Draw *draws, GError **error) {
  const Gathers *gathers = &data->gathers;
  float *picks = channel_claim(data->picks, error);
  if (!picks)
    return false;
  for (const Gather *gather = gathers->items; gather < gathers->items + gathers->count; gather++)
    for (int64_t i = 0; i < gathers->batch * gather->picks; i++)
      *picks++ = (float)gather->pick(&gathers->source, &draws[i / gather->picks], i % gather->picks);
  return channel_send(data->picks, error) && executable_run(data->gather, error);
}
