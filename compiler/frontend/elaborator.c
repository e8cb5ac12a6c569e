// An elaborator's life, its limits, and its reports of mistakes.
#include "compiler/frontend/elaborator.h"

#include <string.h>

enum { CALLS_SHOWN_AT_EACH_END = 8 };

static void check_size(Elaborator *self) {
  spend(self, 0);
  double flops = 0;
  for (NodeId id = 0; id < self->graph->nodes.count; id++)
    flops += (double)op_product_flops(graph_node(self->graph, id));
  if (flops > MAX_FLOPS)
    fail(self, "one run of this would take more than %g floating-point operations", MAX_FLOPS);
}

// A function of its own, so that no local variable is live across the longjmp.
static bool attempt(Elaborator *self, Task *task, void *request) {
  if (setjmp(self->escape))
    return false;
  task(self, request);
  check_size(self);
  return true;
}

// The summaries' strings are in the arena, so the module takes it over.
static void publish_summaries(Elaborator *self) {
  Module *module = self->module;
  BlockSummary *summaries = ARENA_NEW(self->arena, BlockSummary, self->called.count);
  for (int i = 0; i < self->called.count; i++)
    summaries[i] = self->called.items[i]->summary;
  arena_destroy(module->summary_arena);
  module->summary_arena = g_steal_pointer(&self->arena);
  module->summaries = summaries;
  module->summary_count = self->called.count;
}

Graph *elaborate(Module *module, const DataFacts *facts, Task *task, void *request, GError **error) {
  Elaborator self = {.module = module,
                     .facts = facts,
                     .arena = arena_create(),
                     .graph = graph_create(),
                     .location = {.source = module->units.main->source, .line = 1},
                     .globals = g_hash_table_new(NULL, NULL),
                     .places = g_hash_table_new(g_str_hash, g_str_equal),
                     .claims = g_hash_table_new(g_str_hash, g_str_equal),
                     .parameters = g_hash_table_new(g_str_hash, g_str_equal),
                     .visited = g_hash_table_new(NULL, NULL),
                     .error = error};
  if (attempt(&self, task, request))
    publish_summaries(&self);
  else
    g_clear_pointer(&self.graph, graph_destroy);
  g_hash_table_unref(self.globals);
  g_hash_table_unref(self.places);
  g_hash_table_unref(self.claims);
  g_hash_table_unref(self.parameters);
  g_hash_table_unref(self.visited);
  arena_destroy(self.arena);
  return self.graph;
}

// ---- Reports

static bool in_library(const Elaborator *self, Location location) {
  const Units *units = &self->module->units;
  for (int i = 0; i < units->all.count; i++)
    if (units->all.items[i]->source == location.source)
      return units->all.items[i]->in_library;
  return false;
}

// The innermost call that the user wrote, if the failure itself is in the library.
static Location headline_location(const Elaborator *self, Location failure) {
  if (in_library(self, failure))
    for (const Frame *frame = self->frame; frame; frame = frame->caller)
      if (!in_library(self, frame->site))
        return frame->site;
  return failure;
}

static void print_calls(Elaborator *self, GString *out) {
  VECTOR(const Frame *) frames = {0};
  for (const Frame *frame = self->frame; frame; frame = frame->caller)
    VECTOR_PUSH(self->arena, frames, frame);
  for (int i = frames.count - 1; i >= 0; i--) {
    const Frame *frame = frames.items[i];
    if (i < CALLS_SHOWN_AT_EACH_END || i >= frames.count - CALLS_SHOWN_AT_EACH_END) {
      g_string_append_printf(out, "\n  %s calls %s", location_place(self->arena, frame->site), frame->callee);
      if (frame->path && *frame->path)
        g_string_append_printf(out, " (%s)", frame->path);
    } else if (i == CALLS_SHOWN_AT_EACH_END) {
      g_string_append_printf(out, "\n  ... %d more", frames.count - 2 * CALLS_SHOWN_AT_EACH_END);
    }
  }
}

static void report(Elaborator *self, Location failure, const char *format, va_list arguments)
    G_GNUC_PRINTF(3, 0);

static void report(Elaborator *self, Location failure, const char *format, va_list arguments) {
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  g_autoptr(GString) text = g_string_new(NULL);
  Location headline = headline_location(self, failure);
  diagnostic_print(text, headline, "error", message);
  print_calls(self, text);
  if (headline.source != failure.source) {
    g_string_append_c(text, '\n');
    diagnostic_print(text, failure, "note", "the library found it here");
  }
  g_set_error_literal(self->error, NSM_ERROR, NSM_ERROR_SOURCE, text->str);
}

void fail(Elaborator *self, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(self, self->location, format, arguments);
  va_end(arguments);
  longjmp(self->escape, 1);
}

void fail_at(Elaborator *self, Location location, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(self, location, format, arguments);
  va_end(arguments);
  longjmp(self->escape, 1);
}

// ---- Limits

void spend(Elaborator *self, int64_t effort) {
  self->effort += effort;
  if (self->effort > MAX_EFFORT)
    fail(self, "this takes more than %d steps at compile time; is a loop far longer than was meant?",
         MAX_EFFORT);
  if (self->graph->nodes.count > MAX_NODES)
    fail(self, "the graph has more than %d operations; every loop is unrolled, so is one too long?",
         MAX_NODES);
}

void spend_on_text(Elaborator *self, const char *text) {
  enum { BYTES_PER_STEP = 16 };
  spend(self, 1 + (int64_t)strlen(text) / BYTES_PER_STEP);
}

void spend_on_search(Elaborator *self, int64_t names) {
  enum { NAMES_PER_STEP = 4 };
  spend(self, names / NAMES_PER_STEP);
}

void descend(Elaborator *self, Location location) {
  self->location = location;
  spend(self, 1);
  if (++self->depth > MAX_DEPTH)
    fail(self, "calls are nested too deeply; does a recursion never end?");
}

void ascend(Elaborator *self) {
  self->depth--;
}

// ---- Whereabouts

void push_frame(Elaborator *self, const char *callee, const char *path) {
  Frame frame = {self->frame, self->location, callee, path};
  self->frame = arena_copy(self->arena, &frame, 1, sizeof frame);
}

void pop_frame(Elaborator *self) {
  self->location = self->frame->site;
  self->frame = self->frame->caller;
}

static const char *outermost_function(const Elaborator *self) {
  const char *name = NULL;
  for (const Frame *frame = self->frame; frame && !frame->path; frame = frame->caller)
    name = g_str_equal(frame->callee, "fn") ? name : frame->callee;
  return name;
}

void begin_operation(Elaborator *self, Location location) {
  self->location = location;
  // The core's functions are as good as builtins: a line of `mean` says nothing about a model.
  const Source *core = self->module->units.core->source;
  for (const Frame *frame = self->frame; frame && location.source == core; frame = frame->caller)
    location = frame->site;
  const Place *place = self->context.place;
  Origin origin = {location.source->name, location.line, place ? place->summary.path : NULL,
                   outermost_function(self), .pass = self->graph->origin.pass};
  Location caller = headline_location(self, location);
  if (caller.source != location.source) {
    origin.caller_file = caller.source->name;
    origin.caller_line = caller.line;
  }
  graph_set_origin(self->graph, origin);
}
