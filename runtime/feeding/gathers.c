#include "runtime/feeding/gathers.h"

Source source_of(const Dataset *dataset, DataPart part) {
  return (Source){dataset, part, dataset, part, .copies = 1, .spacing = 1};
}

Source source_with_states(Source source, const Dataset *states) {
  source.states = states;
  source.part = dataset_whole(states);
  source.copies = states->trajectories / run_count(source.case_part);
  return source;
}

static double state_row(const Source *source, int64_t run, int64_t frame) {
  FrameIndex index = run_frame(source->part, run, frame);
  return (double)(index.trajectory * source->states->frames + index.frame);
}

static double pick_start(const Source *source, const Draw *draw, int64_t which) {
  return state_row(source, draw->sample.run, draw->sample.first + which * source->spacing);
}

static double pick_target(const Source *source, const Draw *draw, G_GNUC_UNUSED int64_t which) {
  return state_row(source, draw->sample.run, draw->sample.target);
}

static double pick_case(const Source *source, const Draw *draw, G_GNUC_UNUSED int64_t which) {
  int64_t original = draw->sample.run / source->copies;
  return (double)run_frame(source->case_part, original, 0).trajectory;
}

static double pick_lead_time(G_GNUC_UNUSED const Source *source, const Draw *draw,
                             G_GNUC_UNUSED int64_t which) {
  return draw->lead_time;
}

static double pick_number(G_GNUC_UNUSED const Source *source, const Draw *draw, G_GNUC_UNUSED int64_t which) {
  return (double)draw->number;
}

static void add(Gathers *gathers, const Graph *graph, Gather gather) {
  const Variable *variable = graph_variable(graph, gather.name);
  if (!variable || variable->role != ROLE_INPUT)
    return;
  gather.shape = variable->shape;
  gather.picks = shape_count(gather.shape) / gathers->batch / gather.width;
  gathers->items[gathers->count++] = gather;
}

Gathers list_gathers(const Graph *graph, Source source) {
  Gathers gathers = {source, .batch = graph_variable(graph, INPUT_START)->shape.size[0]};
  const Dataset *states = source.states, *cases = source.cases;
  if (states) {
    Gather frames = {INPUT_START, .table = states->stores[TABLE_VALUES], .width = frame_size(states->facts),
                     .pick = pick_start,
                     .rows = (source.part.first_trajectory + source.part.trajectories) * states->frames};
    add(&gathers, graph, frames);
    frames.name = INPUT_TARGET;
    frames.pick = pick_target;
    add(&gathers, graph, frames);
  }
  add(&gathers, graph, (Gather){INPUT_LEAD_TIME, .width = 1, .pick = pick_lead_time});
  add(&gathers, graph, (Gather){CASE_INDEX, .width = 1, .pick = pick_number});
  static const char *const NAMES[TABLE_KINDS] = {[TABLE_POINTS] = CASE_POINTS,
                                                 [TABLE_MASK] = CASE_MASK,
                                                 [TABLE_PARAMETERS] = CASE_PARAMETERS,
                                                 [TABLE_STATICS] = CASE_STATICS};
  for (Table table = TABLE_POINTS; table < TABLE_KINDS; table++) {
    Shape shape = table_shape(cases, table);
    add(&gathers, graph,
        (Gather){NAMES[table], .table = cases->stores[table], shape.size[0], shape.size[1],
                 .pick = pick_case});
  }
  return gathers;
}

static double pick(const Gathers *gathers, const Gather *gather, const Draw *draws, int64_t number) {
  return gather->pick(&gathers->source, &draws[number / gather->picks], number % gather->picks);
}

bool gather_fill(const Gathers *gathers, const Gather *gather, const Draw *draws, float *values,
                 GError **error) {
  for (int64_t i = 0; i < gathers->batch * gather->picks; i++) {
    double picked = pick(gathers, gather, draws, i);
    if (!gather->table)
      values[i] = (float)picked;
    else if (!store_copy(gather->table, (int64_t)picked * gather->width, gather->width,
                         values + i * gather->width, error))
      return false;
  }
  return true;
}

int64_t gathers_size(const Gathers *gathers) {
  int64_t size = 0;
  for (int i = 0; i < gathers->count; i++)
    size += shape_count(gathers->items[i].shape);
  return size;
}

bool gathers_fill_all(const Gathers *gathers, const Draw *draws, float *values, GError **error) {
  for (int i = 0; i < gathers->count; values += shape_count(gathers->items[i++].shape))
    if (!gather_fill(gathers, &gathers->items[i], draws, values, error))
      return false;
  return true;
}

void gathers_prefetch(const Gathers *gathers, const Draw *draws) {
  for (const Gather *gather = gathers->items; gather < gathers->items + gathers->count; gather++)
    for (int64_t i = 0; gather->table && i < gathers->batch * gather->picks; i++)
      store_prefetch(gather->table, (int64_t)pick(gathers, gather, draws, i) * gather->width, gather->width);
}

static bool write_shared(Engine *engine, const Graph *graph, const char *name, const float *values,
                         GError **error) {
  const Variable *variable = graph_variable(graph, name);
  return !variable || variable->role == ROLE_INPUT ||
         engine_write(engine, name, variable->shape, values, error);
}

bool prepare_inputs(Engine *engine, const Graph *graph, const Source *source, GError **error) {
  engine_drop(engine, INPUT_PREFIX);
  engine_drop(engine, OUTPUT_PREFIX);
  engine_drop(engine, STATE_PREFIX);
  const Dataset *cases = source->cases;
  g_autofree float *grid = cases->facts.points == POINTS_GRID ? dataset_points(cases) : NULL;
  return write_shared(engine, graph, CASE_POINTS, grid ? grid : cases->points, error) &&
         write_shared(engine, graph, CASE_MASK, cases->mask, error);
}
