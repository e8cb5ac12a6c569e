#include "runtime/embedding/design.h"

#include "runtime/embedding/wiring.h"
#include "runtime/prediction/rollout.h"
#include "runtime/prediction/trained.h"

#include <string.h>

G_STATIC_ASSERT(CLOCK_LIMIT == 1 << SEED_BITS);
G_STATIC_ASSERT(NSM_TF32 == (int)PRECISION_TF32 && NSM_BF16 == (int)PRECISION_BF16);

// Where values lie. Scattered points are padded as a data set's are, and so share their kernels.
typedef struct {
  DataFacts facts;
  Shape space; // without the padding
} Domain;

typedef struct {
  Design *design;
  Blueprint *blueprint;
  nsm_options *options; // the blueprint's
  const ModelFile *model;
  Dynamics dynamics;
  Domain given, results;
  Site site; // of the results
  Shape shapes[BUFFER_COUNT];
} Designer;

// ---- Options

static bool check_options(const nsm_options *options, GError **error) {
  if (options->device != NSM_CPU && options->device != NSM_CUDA)
    return fail_with(error, "the option device must be NSM_CPU or NSM_CUDA, not %d", options->device);
  if (options->precision < NSM_F32 || options->precision > NSM_BF16)
    return fail_with(error, "the option precision must be NSM_F32, NSM_TF32 or NSM_BF16, not %d",
                     options->precision);
  const int counts[] = {options->gpu, options->batch, options->frames, options->gradient_steps};
  for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
    if (counts[i] < 0 || counts[i] > MOST_STATES)
      return fail_with(error,
                       "the options gpu, batch, frames and gradient_steps must be from 0 to %d, not %d",
                       MOST_STATES, counts[i]);
  return true;
}

// Leaves the domain as it is if the options say nothing.
static bool place_domain(Domain *domain, const int *grid, int points, const char *prefix, GError **error) {
  Shape sizes = SCALAR_SHAPE;
  for (int axis = 0; axis < MAX_SPACE_AXES; axis++) {
    if (grid[axis] < 0 || points < 0 || (grid[axis] && (points || sizes.rank < axis)))
      return fail_with(error,
                       "give either the option %sgrid, with a size for each axis, or %spoints, all above 0",
                       prefix, prefix);
    if (grid[axis])
      sizes.size[sizes.rank++] = grid[axis];
  }
  if (!points && !sizes.rank)
    return true;
  DataFacts *facts = &domain->facts;
  facts->dimensions = points ? space_dimensions(*facts) : 0;
  facts->points = points ? POINTS_OWN : POINTS_GRID;
  facts->grid = points ? SHAPE(padded_point_count(points)) : sizes;
  domain->space = points ? SHAPE(points) : sizes;
  return true;
}

static bool place_start(Designer *self, GError **error) {
  nsm_options *options = self->options;
  DataFacts trained = self->model->description.facts;
  if (trained.points != POINTS_GRID && !options->points && !options->grid[0])
    return fail_with(
        error, "the model was trained on scattered points: say how many there are now, in the option points");
  Domain *given = &self->given;
  *given = (Domain){trained, trained.grid};
  given->facts.has_gaps = given->facts.has_dropouts = options->masked;
  given->facts.use.history = self->model->description.protocol.history;
  if (!place_domain(given, options->grid, options->points, "", error))
    return false;
  for (int axis = 0; !options->points && axis < given->space.rank; axis++)
    options->grid[axis] = (int)given->space.size[axis];
  return check_suitable("the start", given->facts, trained, error) &&
         module_find_latent(self->model->description.module, &given->facts, error);
}

static bool place_results(Designer *self, GError **error) {
  const nsm_options *options = self->options;
  DataFacts *facts = &self->results.facts;
  self->results = self->given;
  self->site = options->query_points || options->query_grid[0] ? AT_QUERY_POINTS : AT_OWN_POINTS;
  if (self->site == AT_QUERY_POINTS) {
    facts->has_gaps = facts->has_dropouts = false;
    facts->statics = 0;
  }
  return place_domain(&self->results, options->query_grid, options->query_points, "query_", error) &&
         check_query_dimensions("the query", *facts, self->model->description.facts, error);
}

// Whether the caller chooses the times that are predicted at once.
static bool lists_times(const Designer *self) {
  return self->dynamics == DYNAMICS_FRAMES && !self->model->description.cadence.restarts;
}

static bool plan_time(Designer *self, GError **error) {
  Blueprint *blueprint = self->blueprint;
  nsm_options *options = self->options;
  Cadence cadence = self->model->description.cadence;
  int64_t history = self->given.facts.use.history;
  if (!find_pace(&blueprint->pace, self->dynamics, cadence, history, error))
    return false;
  if (options->frames && !lists_times(self))
    return fail_with(error, "the option frames is for a `predict_frames` that was trained on whole runs");
  if (lists_times(self) && !options->frames && !(cadence.step > 0))
    return fail_with(error, "the model predicts all its times at once: say how many, in the option frames");
  if (lists_times(self) && !options->frames)
    options->frames = (int)trained_steps(cadence);
  blueprint->given = MAX(history, 1);
  blueprint->frames = lists_times(self)                   ? options->frames
                      : self->dynamics == DYNAMICS_FRAMES ? blueprint->pace.leap
                                                          : 1;
  blueprint->time_step = blueprint->pace.step > 0 || lists_times(self) || history > 1 ? cadence.step : 0;
  blueprint->duration = cadence.duration;
  if (history > 1 || options->gradient_steps)
    blueprint->ring = blueprint->given + MAX(options->gradient_steps, 1) * blueprint->frames;
  self->given.facts.use.frames_at_once = blueprint->frames;
  return true;
}

// ---- Graphs

static bool check_points(const Designer *self, Map map, const Graph *graph, GError **error) {
  bool reads_start = map == (self->given.facts.use.latent.rank ? MAP_ENCODE : MAP_MOVE);
  if (reads_start)
    return check_knows_points("the start", self->given.facts, self->model->description.facts, graph, error);
  return map != MAP_DECODE || self->site == AT_OWN_POINTS || check_decodes_anywhere(graph, error);
}

static bool build_graph(Designer *self, Map map, Pass pass, GError **error) {
  Graph *(*const builders[MAP_COUNT])(Module *, const DataFacts *, int64_t,
                                      GError **) = {module_encoding, module_prediction, module_decoding};
  const Domain *domain = map == MAP_DECODE ? &self->results : &self->given;
  Graph *graph = self->design->graphs[map][pass] =
      builders[map](self->model->description.module, &domain->facts, self->blueprint->batch, error);
  if (!graph || !check_points(self, map, graph, error) || !check_model_serves(self->model, graph, error))
    return false;
  wire_forward(graph, map, map == MAP_DECODE ? self->site : AT_OWN_POINTS);
  if (pass == PASS_BACKWARD && !turn_backward(graph, map, shape_count(domain->space), error))
    return false;
  self->blueprint->is_random[map] = graph_variable(graph, CLOCK_STEP);
  for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
    const Variable *variable = graph_variable(graph, buffer_name(buffer));
    if (variable) {
      self->shapes[buffer] = variable->shape;
      self->blueprint->floats[buffer] = shape_count(variable->shape);
    }
  }
  return true;
}

static bool build_graphs(Designer *self, GError **error) {
  bool has_latent = self->given.facts.use.latent.rank > 0;
  if (!has_latent && self->site == AT_QUERY_POINTS)
    return check_decodes_anywhere(NULL, error);
  for (Map map = 0; map < MAP_COUNT; map++)
    for (Pass pass = 0; pass <= (self->options->gradient_steps ? PASS_BACKWARD : PASS_FORWARD); pass++)
      if ((has_latent || map == MAP_MOVE) && !build_graph(self, map, pass, error))
        return false;
  return true;
}

// ---- Buffers

static void add_buffer(Designer *self, Buffer buffer, int64_t pieces, int64_t size) {
  self->shapes[buffer] = SHAPE(self->blueprint->batch, pieces, size);
  self->blueprint->floats[buffer] = shape_count(self->shapes[buffer]);
}

// Those that no graph names.
static void add_host_buffers(Designer *self) {
  Blueprint *blueprint = self->blueprint;
  bool has_latent = has_map(blueprint, MAP_ENCODE);
  blueprint->field_size = frame_size(self->given.facts);
  blueprint->state_size = has_latent ? shape_count(self->given.facts.use.latent) : blueprint->field_size;
  if (has_latent && blueprint->given > 1)
    add_buffer(self, BUFFER_HISTORY, blueprint->given, blueprint->field_size);
  if (blueprint->ring)
    add_buffer(self, BUFFER_STATES, blueprint->ring, blueprint->state_size);
  if (!self->options->gradient_steps)
    return;
  add_buffer(self, BUFFER_STATES_GRADIENT, blueprint->ring, blueprint->state_size);
  add_buffer(self, BUFFER_START_GRADIENT, blueprint->given, blueprint->field_size);
  if (!has_latent)
    add_buffer(self, port_of(MAP_DECODE, PORT_OUTPUT_GRADIENT), 1, blueprint->field_size);
  if (blueprint->floats[BUFFER_LEAD_TIME] && blueprint->pace.step == 0)
    add_buffer(self, BUFFER_TIME_GRADIENT, 1, 1);
}

static bool hold_buffers(Designer *self, GError **error) {
  const int64_t most_floats = (int64_t)1 << 50; // so that bytes can be counted too
  Design *design = self->design;
  for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
    int64_t floats = self->blueprint->floats[buffer];
    if (floats > most_floats)
      return fail_with(error, "not enough memory for the states of so many steps");
    if (floats && !(design->buffers[buffer] =
                        engine_hold(design->engine, buffer_name(buffer), self->shapes[buffer], error)))
      return false;
  }
  return true;
}

// ---- Arrays

static Shape appended(Shape shape, int64_t size) {
  return shape_insert(shape, shape.rank, size);
}

// A row for each index of `outer`. Nothing is described if the buffer is not there.
static void describe_array(Designer *self, nsm_array array, Buffer buffer, Shape outer, Shape row) {
  if (!self->blueprint->floats[buffer])
    return;
  ArrayLayout *layout = &self->blueprint->arrays[array];
  // Field by field, so that the bytes between them stay zero in an export.
  layout->rank = MAX(outer.rank + row.rank, 1);
  layout->shape[0] = 1;
  layout->buffer = buffer;
  layout->rows = shape_count(outer);
  layout->width = shape_count(row);
  layout->is_required = array != NSM_MASK;
  g_assert(layout->rank <= NSM_MAX_RANK);
  memcpy(layout->shape, outer.size, outer.rank * sizeof(int64_t));
  memcpy(layout->shape + outer.rank, row.size, row.rank * sizeof(int64_t));
}

static void describe_points(Designer *self, nsm_array array, Buffer buffer, const Domain *domain,
                            Shape samples) {
  describe_array(self, array, buffer, domain->facts.points == POINTS_GRID ? SCALAR_SHAPE : samples,
                 appended(domain->space, space_dimensions(domain->facts)));
}

static void describe_arrays(Designer *self) {
  const Blueprint *blueprint = self->blueprint;
  const Domain *given = &self->given, *results = &self->results;
  DataFacts facts = given->facts;
  bool has_latent = has_map(blueprint, MAP_ENCODE);
  Shape samples = self->options->batch ? SHAPE(blueprint->batch) : SCALAR_SHAPE;
  Shape starts = facts.use.history ? appended(samples, facts.use.history) : samples;
  Shape field = appended(given->space, facts.channels), result = appended(results->space, facts.channels);
  Shape statics = appended(given->space, facts.statics);
  Buffer start = blueprint->floats[BUFFER_HISTORY] ? BUFFER_HISTORY
                                                   : port_of(has_latent ? MAP_ENCODE : MAP_MOVE, PORT_INPUT);

  describe_array(self, NSM_START, start, starts, field);
  describe_array(self, NSM_START_GRADIENT, BUFFER_START_GRADIENT, starts, field);
  describe_array(self, NSM_PARAMETERS, BUFFER_PARAMETERS, samples, SHAPE(facts.parameters));
  describe_array(self, NSM_PARAMETERS_GRADIENT, BUFFER_PARAMETERS_GRADIENT, samples, SHAPE(facts.parameters));
  describe_array(self, NSM_STATICS, BUFFER_STATICS, samples, statics);
  describe_array(self, NSM_STATICS_GRADIENT, BUFFER_STATICS_GRADIENT, samples, statics);
  describe_points(self, NSM_POINTS, BUFFER_POINTS, given, samples);
  describe_points(self, NSM_POINTS_GRADIENT, BUFFER_POINTS_GRADIENT, given, samples);
  describe_points(self, NSM_QUERY_POINTS, BUFFER_QUERY_POINTS, results, samples);
  describe_points(self, NSM_QUERY_POINTS_GRADIENT, BUFFER_QUERY_POINTS_GRADIENT, results, samples);
  describe_array(self, NSM_MASK, BUFFER_MASK, samples, given->space);
  describe_array(self, NSM_FIELD, port_of(has_latent ? MAP_DECODE : MAP_MOVE, PORT_OUTPUT), samples, result);
  describe_array(self, NSM_WEIGHTS, port_of(MAP_DECODE, PORT_OUTPUT_GRADIENT), samples, result);
  describe_array(self, NSM_TIME_GRADIENT, BUFFER_TIME_GRADIENT, samples, SCALAR_SHAPE);
  if (has_latent)
    describe_array(self, NSM_LATENT, port_of(MAP_MOVE, PORT_INPUT), samples, facts.use.latent);
  if (lists_times(self))
    describe_array(self, NSM_TIMES, BUFFER_LEAD_TIMES, SCALAR_SHAPE, SHAPE(blueprint->frames));
}

// A list that does not fit ends in dots.
static void name_arrays(Designer *self) {
  static const char *const KINDS[] = {
      [NSM_START] = "channels", [NSM_PARAMETERS] = "parameters", [NSM_STATICS] = "statics"};
  enum { ROOM = sizeof self->blueprint->names[0] };
  for (nsm_array array = NSM_START; array <= NSM_STATICS; array++) {
    g_autofree char *list = model_file_names(self->model, KINDS[array]);
    if (g_strlcpy(self->blueprint->names[array], list, ROOM) >= ROOM)
      memcpy(self->blueprint->names[array] + ROOM - sizeof "...", "...", sizeof "...");
  }
}

// ---- Defaults

static bool write_default(const Designer *self, Buffer buffer, const float *values, GError **error) {
  return engine_write(self->design->engine, buffer_name(buffer), self->shapes[buffer], values, error);
}

static bool unmask_real_points(const Designer *self, Buffer buffer, const Domain *domain, GError **error) {
  int64_t count = self->blueprint->floats[buffer];
  int64_t padded = shape_count(domain->facts.grid), real = shape_count(domain->space);
  g_autofree float *mask = g_new(float, count);
  for (int64_t i = 0; i < count; i++)
    mask[i] = i % padded < real ? 1 : 0;
  return !count || write_default(self, buffer, mask, error);
}

static bool write_training_grid(const Designer *self, GError **error) {
  ArrayLayout *points = &self->blueprint->arrays[NSM_POINTS];
  if (!points->rank || !is_on_grid(self->given.facts, self->model->description.facts))
    return true;
  points->is_required = false;
  return write_default(self, BUFFER_POINTS, tensors_find(self->model->tensors, DATA_GRID)->values, error);
}

static bool write_even_times(const Designer *self, GError **error) {
  int64_t count = self->blueprint->floats[BUFFER_LEAD_TIMES];
  double step = self->model->description.cadence.step;
  if (!count || !(step > 0))
    return true;
  g_autofree float *times = g_new(float, count);
  for (int64_t i = 0; i < count; i++)
    times[i] = (float)((double)(i + 1) * step);
  self->blueprint->arrays[NSM_TIMES].is_required = false;
  return write_default(self, BUFFER_LEAD_TIMES, times, error);
}

// ---- The whole

static bool lay_out(Designer *self, GError **error) {
  if (!place_start(self, error) || !place_results(self, error) || !plan_time(self, error) ||
      !build_graphs(self, error))
    return false;
  add_host_buffers(self);
  describe_arrays(self);
  name_arrays(self);
  return true;
}

static bool fill_engine(Designer *self, int lanes, GError **error) {
  const nsm_options *options = self->options;
  EngineOptions settings = {.device = options->device == NSM_CUDA ? DEVICE_CUDA : DEVICE_CPU,
                            .threads = options->threads,
                            .lanes = lanes,
                            .gpu = options->gpu,
                            .precision = (Precision)options->precision};
  return (self->design->engine = engine_create(&settings, error)) &&
         send_model(self->model, self->design->engine, error) && hold_buffers(self, error) &&
         unmask_real_points(self, BUFFER_MASK, &self->given, error) &&
         unmask_real_points(self, BUFFER_QUERY_MASK, &self->results, error) &&
         write_training_grid(self, error) && write_even_times(self, error);
}

Design *design_create(const char *path, const nsm_options *options, int lanes, GError **error) {
  g_autofree char *file = model_file_in(path);
  g_autoptr(ModelFile) model = check_options(options, error) ? model_file_read(file, error) : NULL;
  if (!model)
    return NULL;
  g_autoptr(Design) design = g_new0(Design, 1);
  Blueprint *blueprint = &design->blueprint;
  blueprint->options = *options;
  blueprint->options.threads = options->threads ? options->threads : 1;
  blueprint->batch = MAX(options->batch, 1);
  Designer designer = {design, blueprint, &blueprint->options, model,
                       .dynamics = module_dynamics(model->description.module)};
  if (!lay_out(&designer, error)) {
    g_prefix_error(error, "%s: ", file);
    return NULL;
  }
  if (!fill_engine(&designer, lanes, error))
    return NULL;
  design_describe(design);
  return g_steal_pointer(&design);
}

void design_describe(Design *design) {
  g_strlcpy(design->blueprint.description, engine_describe(design->engine),
            sizeof design->blueprint.description);
}

void design_destroy(Design *design) {
  for (Map map = 0; map < MAP_COUNT; map++)
    for (Pass pass = 0; pass < PASS_COUNT; pass++)
      graph_destroy(design->graphs[map][pass]);
  for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
    g_clear_pointer(&design->buffers[buffer], tensor_let_go);
  engine_destroy(design->engine);
  g_free(design);
}
