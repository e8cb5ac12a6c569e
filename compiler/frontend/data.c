// The data set and the case as a program sees them: sizes that are known now, and variables that the runtime
// fills. A variable is made only when the program asks for it, which tells the runtime what the model reads.
#include "compiler/frontend/tensor.h"

#include <float.h>

const DataFacts *data_facts(Elaborator *self) {
  if (!self->module->data_declaration)
    fail(self, "this needs data: declare it, as in data runs = file(\"runs.h5\")");
  if (!self->facts)
    fail(self, "the data is not loaded yet: a constant cannot depend on it, but a model or a function can");
  return self->facts;
}

// ---- Shapes

static void append_grid(Elaborator *self, Axes *axes) {
  static const char *const NAMES[] = {"x", "y", "z"};
  const DataFacts *facts = data_facts(self);
  int rank = facts->grid.rank;
  g_assert(rank <= (int)G_N_ELEMENTS(NAMES));
  for (int axis = 0; axis < rank; axis++)
    append_axis(self, axes, facts->grid.size[axis], facts->points == POINTS_GRID ? NAMES[axis] : "points");
}

static Axes with_axis(Elaborator *self, Axes axes, int64_t size, const char *name) {
  append_axis(self, &axes, size, name);
  return axes;
}

static Axes with_coordinates(Elaborator *self, Axes axes) {
  return with_axis(self, axes, space_dimensions(*data_facts(self)), "coordinates");
}

static Shape latent_shape(Elaborator *self) {
  if (!module_declares(self->module, "encode"))
    fail(self, "nothing is encoded: declare encode(u) and decode(z)");
  if (data_facts(self)->use.latent.rank == 0)
    fail(self, "encode cannot use the encoded data, which it makes itself");
  return data_facts(self)->use.latent;
}

Axes state_axes(Elaborator *self, StateKind kind, int64_t frames) {
  Axes axes = {SHAPE(self->batch), {"batch"}};
  if (frames)
    append_axis(self, &axes, frames, "frames");
  if (kind == STATE_FIELD) {
    append_grid(self, &axes);
    return with_axis(self, axes, data_facts(self)->channels, "channels");
  }
  Shape latent = latent_shape(self);
  for (int axis = 0; axis < latent.rank; axis++)
    append_axis(self, &axes, latent.size[axis], NULL);
  return axes;
}

// ---- Variables

static Value variable(Elaborator *self, const char *name, Role role, Axes axes) {
  check_shape(self, &axes);
  return tensor_value(self, (Tensor){op_variable(self->graph, name, role, axes.shape), axes});
}

static Value for_each_point(Elaborator *self, const char *name, bool is_own, int64_t width,
                            const char *axis) {
  Axes axes = {SHAPE(is_own ? self->batch : 1), {is_own ? "batch" : NULL}};
  append_grid(self, &axes);
  return variable(self, name, is_own ? ROLE_INPUT : ROLE_STATE, with_axis(self, axes, width, axis));
}

Value mask_of_points(Elaborator *self) {
  return for_each_point(self, CASE_MASK, has_own_masks(*data_facts(self)), 1, NULL);
}

static NodeId is_missing(Graph *graph, NodeId values) {
  return op_binary(graph, SCALAR_LESS, op_constant(graph, FLT_MAX), values);
}

// Takes the points that any of these frames lacks out of case.mask.
static void note_dropouts(Elaborator *self, const Tensor *fields) {
  Graph *graph = self->graph;
  const Tensor *present = self->present ? self->present : mask_of_points(self).tensor;
  int rank = fields->axes.shape.rank;
  NodeId lacking = is_missing(graph, op_slice(graph, fields->node, rank - 1, 0, 1, 1));
  if (rank > present->axes.shape.rank)
    lacking = op_reduce(graph, COMBINE_MAX, lacking, mask_of(1));
  NodeId node =
      op_select(graph, op_reshape(graph, lacking, present->axes.shape), op_constant(graph, 0), present->node);
  self->present = tensor_value(self, (Tensor){node, present->axes}).tensor;
}

// Training draws no sample without a point. A prediction may meet one, whose results are dropped; its mask is
// left whole, so that no model divides by zero.
static Value mask_of_sample(Elaborator *self) {
  const Tensor *present = self->present;
  if (!present)
    return mask_of_points(self);
  Graph *graph = self->graph;
  NodeId node = present->node;
  if (self->predicting)
    node = op_select(graph, op_reduce(graph, COMBINE_MAX, node, mask_of(present->axes.shape.rank) - 2), node,
                     mask_of_points(self).tensor->node);
  return tensor_value(self, (Tensor){node, present->axes});
}

// Where values are missing a model sees their mean, which is zero once it has normalised them.
static Value fill_gaps(Elaborator *self, Value fields, const char *mean) {
  if (!data_facts(self)->has_gaps)
    return fields;
  Axes axes = fields.tensor->axes;
  const Tensor *mask = mask_of_points(self).tensor;
  Shape shape =
      mask->axes.shape.rank < axes.shape.rank ? shape_insert(mask->axes.shape, 1, 1) : mask->axes.shape;
  NodeId filling = op_variable(self->graph, mean, ROLE_STATE, SHAPE(axes.shape.size[axes.shape.rank - 1]));
  NodeId filled =
      op_select(self->graph, op_reshape(self->graph, mask->node, shape), fields.tensor->node, filling);
  if (data_facts(self)->has_dropouts)
    filled = op_select(self->graph, is_missing(self->graph, filled), filling, filled);
  return tensor_value(self, (Tensor){filled, axes});
}

Value input_states(Elaborator *self, const char *name, StateKind kind, int64_t frames) {
  Value states = variable(self, name, ROLE_INPUT, state_axes(self, kind, frames));
  if (kind == STATE_FIELD && data_facts(self)->has_dropouts)
    note_dropouts(self, states.tensor);
  return kind == STATE_FIELD ? fill_gaps(self, states, DATA_MEAN) : states;
}

Value input_vector(Elaborator *self, const char *name, int64_t size, const char *axis) {
  return variable(self, name, ROLE_INPUT, (Axes){SHAPE(size), {axis}});
}

static _Noreturn void report_unknown_member(Elaborator *self, const char *owner, const char *name,
                                            const char *const *members) {
  Suggestion suggestion = {.wanted = name};
  for (; *members; members++)
    suggestion_offer(&suggestion, *members);
  fail(self, "%s has no member '%s'%s", owner, name, suggestion_text(self->arena, &suggestion));
}

// ---- The data set

static Value encoded_member(Elaborator *self, const char *name) {
  Shape latent = latent_shape(self);
  Axes last = {.shape = SHAPE(latent.size[latent.rank - 1])};
  if (g_str_equal(name, "mean"))
    return variable(self, DATA_ENCODED_MEAN, ROLE_STATE, last);
  if (g_str_equal(name, "std"))
    return variable(self, DATA_ENCODED_STD, ROLE_STATE, last);
  report_unknown_member(self, "the encoded data", name,
                        (const char *[]){"mean", "std", "pairs", "frames", "windows", NULL});
}

static Value grid_coordinates(Elaborator *self, Axes grid) {
  if (data_facts(self)->points != POINTS_GRID)
    fail(self, "the data has scattered points and no grid; their coordinates are case.x");
  return variable(self, DATA_GRID, ROLE_STATE, with_coordinates(self, grid));
}

static int64_t parameter_count(Elaborator *self) {
  if (!data_facts(self)->parameters)
    fail(self, "the data has no parameters; name them, as in file(\"runs.h5\", parameters = \"mach\")");
  return data_facts(self)->parameters;
}

static int64_t static_count(Elaborator *self) {
  if (!data_facts(self)->statics)
    fail(self, "the data has no static fields; name them, as in file(\"runs.h5\", statics = \"depth\")");
  return data_facts(self)->statics;
}

Value data_member(Elaborator *self, Value data, const char *name) {
  Axes channels = with_axis(self, (Axes){0}, data_facts(self)->channels, "channels"), grid = {0};
  append_grid(self, &grid);
  Value sampler = sampler_named(name, data.encoded);
  if (sampler.kind != VALUE_NONE)
    return sampler;
  if (data.encoded)
    return encoded_member(self, name);
  if (g_str_equal(name, "encoded"))
    return (Value){.kind = VALUE_DATA_SET, .encoded = true};
  if (g_str_equal(name, "mean"))
    return variable(self, DATA_MEAN, ROLE_STATE, channels);
  if (g_str_equal(name, "std"))
    return variable(self, DATA_STD, ROLE_STATE, channels);
  if (g_str_equal(name, "static_mean") || g_str_equal(name, "static_std"))
    return variable(self, g_str_has_suffix(name, "mean") ? DATA_STATIC_MEAN : DATA_STATIC_STD, ROLE_STATE,
                    (Axes){SHAPE(static_count(self)), {"statics"}});
  if (g_str_equal(name, "parameter_mean") || g_str_equal(name, "parameter_std"))
    return variable(self, g_str_has_suffix(name, "mean") ? DATA_PARAMETER_MEAN : DATA_PARAMETER_STD,
                    ROLE_STATE, (Axes){SHAPE(parameter_count(self)), {"parameters"}});
  if (g_str_equal(name, "duration"))
    return variable(self, DATA_DURATION, ROLE_STATE, (Axes){0});
  if (g_str_equal(name, "step"))
    return variable(self, DATA_STEP, ROLE_STATE, (Axes){0});
  if (g_str_equal(name, "bounds"))
    return variable(self, DATA_BOUNDS, ROLE_STATE, with_coordinates(self, (Axes){.shape = SHAPE(2)}));
  if (g_str_equal(name, "grid"))
    return grid_coordinates(self, grid);
  if (g_str_equal(name, "channels"))
    return sizes_value(self, &channels, 0, 1).list->items[0];
  if (g_str_equal(name, "size"))
    return sizes_value(self, &grid, 0, grid.shape.rank);
  if (g_str_equal(name, "dimensions"))
    return number_value(space_dimensions(*data_facts(self)));
  report_unknown_member(self, "a data set", name,
                        (const char *[]){"mean", "std", "grid", "bounds", "duration", "step", "channels",
                                         "size", "dimensions", "static_mean", "static_std", "parameter_mean",
                                         "parameter_std", "encoded", "pairs", "frames", "windows", NULL});
}

// ---- The case

static const Sampler *case_sampler(Elaborator *self, const char *member) {
  if (!self->stage)
    fail(self, "case.%s belongs to the samples of training, so a prediction cannot use it", member);
  return &self->stage->sampler;
}

static Value case_index(Elaborator *self) {
  if (case_sampler(self, "index")->count > CLOCK_LIMIT)
    fail(self, "case.index can number at most %d samples", CLOCK_LIMIT);
  return input_vector(self, CASE_INDEX, self->batch, "batch");
}

static Value window_times(Elaborator *self) {
  const Sampler *sampler = case_sampler(self, "t");
  if (sampler->kind != SAMPLER_WINDOWS)
    fail(self, "case.t holds the times of a window, and this stage does not sample windows");
  Tensor frames = tensor_of(self, op_iota(self->graph, sampler->length), (const char *[]){"frames"});
  Value factors[] = {tensor_value(self, frames),
                     variable(self, DATA_STEP, ROLE_STATE, (Axes){.shape = SCALAR_SHAPE})};
  return apply_scalar(self, SCALAR_MUL, factors);
}

Value case_member(Elaborator *self, const char *name) {
  const DataFacts *facts = data_facts(self);
  if (g_str_equal(name, "x"))
    return for_each_point(self, CASE_POINTS, facts->points == POINTS_OWN, space_dimensions(*facts),
                          "coordinates");
  if (g_str_equal(name, "mask")) {
    self->mask_read = true;
    return has_mask(*facts) ? mask_of_sample(self) : NONE;
  }
  if (g_str_equal(name, "parameters"))
    return variable(self, CASE_PARAMETERS, ROLE_INPUT,
                    (Axes){SHAPE(self->batch, parameter_count(self)), {"batch", "parameters"}});
  if (g_str_equal(name, "statics"))
    return fill_gaps(self, for_each_point(self, CASE_STATICS, true, static_count(self), "statics"),
                     DATA_STATIC_MEAN);
  if (g_str_equal(name, "index"))
    return case_index(self);
  if (g_str_equal(name, "count"))
    return number_value((double)case_sampler(self, name)->count);
  if (g_str_equal(name, "t"))
    return window_times(self);
  report_unknown_member(self, "a case", name,
                        (const char *[]){"x", "mask", "parameters", "statics", "index", "count", "t", NULL});
}

void expect_points_read(Elaborator *self, const char *reader) {
  if (data_facts(self)->points != POINTS_GRID && !graph_variable(self->graph, CASE_POINTS))
    fail(self, "the data's points are scattered and in no order, so %s must use their coordinates, case.x",
         reader);
}

// A prediction on a grid may pass over gaps, since they are filled and its results there are dropped.
void expect_mask_read(Elaborator *self, const char *reader) {
  if (data_facts(self)->points != POINTS_GRID && !self->mask_read)
    fail(self, "scattered points are padded, so %s must use case.mask to leave the padding out", reader);
  if (data_facts(self)->has_gaps && self->stage && !self->mask_read)
    fail(self,
         "the data has missing values, so %s must leave them out: add a name for the case to 'sample', and "
         "give its mask to the loss, as in mse(prediction, target, case.mask)",
         reader);
}
