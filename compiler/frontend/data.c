// The data set as a program sees it: sizes that are known now, and variables that the runtime fills.
#include "compiler/frontend/tensor.h"

static const DataFacts *data_facts(Elaborator *self) {
  if (!self->module->data_declaration)
    fail(self, "this needs data: declare it, as in data runs = file(\"runs.h5\")");
  if (!self->facts)
    fail(self, "the data is not loaded yet: a constant cannot depend on it, but a model or a function can");
  return self->facts;
}

static void append_grid(Elaborator *self, Axes *axes) {
  static const char *const NAMES[] = {"x", "y", "z"};
  Shape grid = data_facts(self)->grid;
  for (int axis = 0; axis < grid.rank; axis++)
    append_axis(self, axes, grid.size[axis], axis < (int)G_N_ELEMENTS(NAMES) ? NAMES[axis] : NULL);
}

static void append_channels(Elaborator *self, Axes *axes) {
  append_axis(self, axes, data_facts(self)->channels, "channels");
}

static Value variable(Elaborator *self, const char *name, Role role, const Axes *axes) {
  check_shape(self, axes);
  return tensor_value(self, (Tensor){op_variable(self->graph, name, role, axes->shape), *axes});
}

Value input_field(Elaborator *self, const char *name, int64_t batch) {
  Axes axes = {SHAPE(batch), {"batch"}};
  append_grid(self, &axes);
  append_channels(self, &axes);
  return variable(self, name, ROLE_INPUT, &axes);
}

Value input_lead_time(Elaborator *self, int64_t batch) {
  return variable(self, INPUT_LEAD_TIME, ROLE_INPUT, &(Axes){SHAPE(batch), {"batch"}});
}

static _Noreturn void report_unknown_member(Elaborator *self, const char *name) {
  static const char *const MEMBERS[] = {"mean", "std", "grid", "duration", "channels", "size", "pairs"};
  Suggestion suggestion = {.wanted = name};
  for (size_t i = 0; i < G_N_ELEMENTS(MEMBERS); i++)
    suggestion_offer(&suggestion, MEMBERS[i]);
  fail(self, "a data set has no member '%s'%s", name, suggestion_text(self->arena, &suggestion));
}

Value data_member(Elaborator *self, const char *name) {
  Axes channels = {0}, grid = {0};
  append_channels(self, &channels);
  append_grid(self, &grid);
  if (g_str_equal(name, "mean"))
    return variable(self, DATA_MEAN, ROLE_STATE, &channels);
  if (g_str_equal(name, "std"))
    return variable(self, DATA_STD, ROLE_STATE, &channels);
  if (g_str_equal(name, "duration"))
    return variable(self, DATA_DURATION, ROLE_STATE, &(Axes){0});
  if (g_str_equal(name, "channels"))
    return sizes_value(self, &channels, 0, 1).list->items[0];
  if (g_str_equal(name, "size"))
    return sizes_value(self, &grid, 0, grid.shape.rank);
  if (g_str_equal(name, "pairs"))
    return (Value){.kind = VALUE_SAMPLER, .string = "pairs"};
  if (!g_str_equal(name, "grid"))
    report_unknown_member(self, name);
  append_axis(self, &grid, grid.shape.rank, "coordinates");
  return variable(self, DATA_GRID, ROLE_STATE, &grid);
}
