#include "compiler/ir/primitive.h"
#include "tools/viewer/contents.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

enum { MOST_NAMES = 3 };

typedef VECTOR(int) Numbers;

typedef struct {
  Arena *arena;
  const Schedule *schedule;
  Origins *origins;
  const char **scopes; // of the nodes
  Numbers *writers;    // for each region, the launches so far that have written some of it
} Lister;

static void add_once(Arena *arena, Numbers *numbers, int number) {
  for (int i = 0; i < numbers->count; i++)
    if (numbers->items[i] == number)
      return;
  VECTOR_PUSH(arena, *numbers, number);
}

static json_t *numbers_to_json(Numbers numbers) {
  json_t *array = json_array();
  for (int i = 0; i < numbers.count; i++)
    json_array_append_new(array, json_integer(numbers.items[i]));
  return array;
}

static const Stage *stage_of(const Schedule *schedule, const Launch *launch, int index) {
  return &schedule->stages.items[launch->stages.items[index]];
}

static const Variable *variable_in(const Schedule *schedule, const Buffer *buffer) {
  int number = buffer->variable != NO_VARIABLE ? buffer->variable : buffer->replaces;
  return number == NO_VARIABLE ? NULL : &schedule->graph->variables.items[number];
}

// Empty for a buffer of the scheduler's own, such as a packed operand or partial sums.
static const char *buffer_shape(Arena *arena, const Schedule *schedule, const Buffer *buffer) {
  const Variable *variable = variable_in(schedule, buffer);
  return variable || buffer->node ? shape_text(arena, variable ? variable->shape : buffer->node->shape) : "";
}

// ---- Launches

// A reduction says most about a kernel, and then its dearest functions.
static int prominence(const Expr *expr) {
  return expr->kind == EXPR_REDUCE                ? INT_MAX
         : expr->kind == EXPR_APPLY && expr->node ? SCALAR_INFO[expr->op].cost
                                                  : 0;
}

static const char *expr_name(const Schedule *schedule, const Expr *expr) {
  if (expr->kind == EXPR_APPLY)
    return SCALAR_INFO[expr->op].name;
  return expr->node ? operation_name(schedule->graph, expr->node) : COMBINER_INFO[expr->combiner].name;
}

// The most prominent name that is not among `taken`, or NULL.
static const char *next_name(const Schedule *schedule, const Launch *launch, const char *const *taken) {
  const Expr *best = NULL;
  for (int s = 0; s < launch->stages.count; s++) {
    const Stage *stage = stage_of(schedule, launch, s);
    for (const Expr *expr = stage->exprs.items; expr < stage->exprs.items + stage->exprs.count; expr++)
      if (prominence(expr) > (best ? prominence(best) : 0) &&
          !g_strv_contains(taken, expr_name(schedule, expr)))
        best = expr;
  }
  return best ? expr_name(schedule, best) : NULL;
}

static const char *title_for(const Lister *lister, const Launch *launch) {
  const char *names[MOST_NAMES + 2] = {0};
  for (int i = 0; i <= MOST_NAMES; i++)
    names[i] = next_name(lister->schedule, launch, names);
  if (!names[0])
    return stage_main_load(stage_of(lister->schedule, launch, 0)) ? "copy" : "fill";
  names[MOST_NAMES] = names[MOST_NAMES] ? "…" : NULL;
  g_autofree char *title = g_strjoinv(" + ", (char **)names);
  return arena_printf(lister->arena, "%s", title);
}

static int64_t flops_within(const Schedule *schedule, const Launch *launch, const char *path) {
  int64_t flops = 0;
  size_t length = strlen(path);
  for (int s = 0; s < launch->stages.count; s++) {
    const char *scope = stage_of(schedule, launch, s)->origin.scope;
    if (scope && g_str_has_prefix(scope, path) && (!scope[length] || scope[length] == '.'))
      flops += stage_flops(stage_of(schedule, launch, s));
  }
  return flops;
}

// A GPU's launch may span many instances. It is drawn in the innermost that does three quarters of its work.
static const char *widened_scope(const Lister *lister, const Launch *launch) {
  char *path = arena_printf(lister->arena, "%s", launch->origin.scope);
  while (*path && 4 * flops_within(lister->schedule, launch, path) < 3 * launch->flops)
    shorten_path(path);
  return path;
}

static const char *scope_for(const Lister *lister, const Launch *launch) {
  const Stage *stage = stage_of(lister->schedule, launch, 0);
  for (ExprId id = 0;
       launch->origin.pass == OPTIMISER_PASS && launch->stages.count == 1 && id < stage->exprs.count; id++) {
    const Node *node = stage->exprs.items[id].node;
    if (node && lister->scopes[node->id])
      return lister->scopes[node->id];
  }
  return launch->origin.scope && launch->stages.count > 1 ? widened_scope(lister, launch)
                                                          : launch->origin.scope;
}

// "32 × 16, reducing 8"
static json_t *describe_loops(const Stage *stage) {
  g_autoptr(GString) text = g_string_new(stage->tiled ? "tiles of" : "loops of");
  for (int reduced = 0; reduced <= 1; reduced++) {
    const char *separator = reduced ? ", reducing " : " ";
    for (int loop = 0; loop < stage->loops.count; loop++)
      if (mask_has(stage->loops.reduced, loop) == reduced) {
        g_string_append_printf(text, "%s%" PRId64, separator, stage->loops.extent[loop]);
        separator = " × ";
      }
    if (!reduced && g_str_equal(separator, " "))
      g_string_append(text, " 1");
  }
  return json_string(text->str);
}

typedef struct {
  Numbers reads, writes, inputs; // buffers, buffers, and launches
} Traffic;

static void trace_stage(const Lister *lister, const Stage *stage, int number, Traffic *traffic) {
  const Schedule *schedule = lister->schedule;
  for (int i = 0; i < stage_access_count(stage); i++) {
    RegionId read = stage_reads(stage, i);
    if (read != NO_REGION && !region_buffer(schedule, read)->on_chip)
      add_once(lister->arena, &traffic->reads, schedule->regions.items[read].buffer);
    for (int w = 0; read != NO_REGION && w < lister->writers[read].count; w++)
      if (lister->writers[read].items[w] != number)
        add_once(lister->arena, &traffic->inputs, lister->writers[read].items[w]);
  }
  for (int i = 0; i < stage->stores.count; i++) {
    RegionId region = stage->stores.items[i].access.region;
    if (!region_buffer(schedule, region)->on_chip)
      add_once(lister->arena, &traffic->writes, schedule->regions.items[region].buffer);
    for (; region != NO_REGION; region = region_parent(schedule, region))
      add_once(lister->arena, &lister->writers[region], number);
  }
}

static Item item_for(const Lister *lister, const Launch *launch, int number) {
  const Schedule *schedule = lister->schedule;
  const Stage *first = stage_of(schedule, launch, 0);
  SchedulePhase phase = schedule->phases.items[first->phase];
  Traffic traffic = {0};
  json_t *loops = json_array(), *origins = json_array();
  for (int s = 0; s < launch->stages.count; s++) {
    trace_stage(lister, stage_of(schedule, launch, s), number, &traffic);
    json_array_append_new(loops, describe_loops(stage_of(schedule, launch, s)));
  }
  for (int i = 0; i < launch->origins.count; i++)
    json_array_append_new(origins, origin_number(lister->origins, launch->origins.items[i]));
  const char *shape = "";
  int64_t size = 0;
  for (int i = 0; i < traffic.writes.count; i++) {
    const Buffer *buffer = &schedule->buffers.items[traffic.writes.items[i]];
    int64_t whole = buffer->node ? shape_count(buffer->node->shape) : buffer->size;
    if (whole > size)
      shape = buffer_shape(lister->arena, schedule, buffer);
    size = MAX(size, whole);
  }
  g_autofree char *passes = launch_passes(launch);
  bool banded = first->chain && schedule->target.dialect == DIALECT_C;
  // clang-format off
  json_t *facts = json_pack("{s:s, s:i, s:s, s:b, s:b, s:I, s:I, s:I, s:I, s:I, s:o, s:o, s:o, s:o}",
                            "kind", "kernel",
                            "kernel", launch->kernel,
                            "passes", passes,
                            "setup", phase.setup,
                            "library", launch->product != NULL,
                            "flops", (json_int_t)launch->flops * phase.parts,
                            "bytes", (json_int_t)launch->bytes * phase.parts,
                            "tasks", (json_int_t)launch->tasks,
                            "parts", (json_int_t)phase.parts,
                            "bands", (json_int_t)(banded ? digits_parts(&first->chain->parts) : 1),
                            "loops", loops,
                            "origins", origins,
                            "reads", numbers_to_json(traffic.reads),
                            "writes", numbers_to_json(traffic.writes));
  // clang-format on
  return (Item){title_for(lister, launch),
                g_strchomp(arena_printf(lister->arena, "#%d %s", number, shape)),
                launch->origin.pass,
                scope_for(lister, launch),
                .size = size,
                .inputs = {traffic.inputs.items, traffic.inputs.count},
                .facts = facts};
}

// An activation that is computed again for the backward pass belongs there.
static void move_recomputations(Arena *arena, Items *items, const bool *repeats) {
  Mask *readers = ARENA_NEW(arena, Mask, items->count);
  for (int number = items->count - 1; number >= 0; number--) {
    Item *item = &items->items[number];
    if (repeats[number] && readers[number] == mask_of(BACKWARD_PASS))
      item->pass = BACKWARD_PASS;
    for (int i = 0; i < item->inputs.count; i++)
      readers[item->inputs.items[i]] |= mask_of(item->pass);
  }
}

Items list_launches(Arena *arena, const Schedule *schedule, const Program *program, Origins *origins) {
  Lister lister = {arena, schedule, origins, drawn_scopes(arena, schedule->graph),
                   ARENA_NEW(arena, Numbers, schedule->regions.count)};
  Items items = {0};
  bool *repeats = ARENA_NEW(arena, bool, program_launch_count(program));
  for (const Phase *phase = program->phases.items; phase < program->phases.items + program->phases.count;
       phase++)
    for (int i = 0; i < phase->launch_count; i++) {
      Item item = item_for(&lister, &phase->launches[i], items.count);
      repeats[items.count] =
          stage_of(schedule, &phase->launches[i], phase->launches[i].stages.count - 1)->on_demand;
      VECTOR_PUSH(arena, items, item);
    }
  move_recomputations(arena, &items, repeats);
  return items;
}

// ---- Memory

typedef struct {
  int first, last;
} Span;

// The launches of each of the schedule's phases, and after them those of all phases.
static Span *phase_spans(Arena *arena, const Schedule *schedule, const Program *program) {
  Span *spans = ARENA_NEW(arena, Span, schedule->phases.count + 1);
  int number = 0;
  for (const Phase *phase = program->phases.items; phase < program->phases.items + program->phases.count;
       phase++) {
    spans[stage_of(schedule, phase->launches, 0)->phase] = (Span){number, number + phase->launch_count - 1};
    number += phase->launch_count;
  }
  spans[schedule->phases.count] = (Span){0, number - 1};
  return spans;
}

static json_int_t bytes(int64_t floats) {
  return floats * (json_int_t)sizeof(float);
}

// Only a CPU has a buffer for each worker, and there each stage is one launch.
static json_t *describe_place(const Schedule *schedule, const Buffer *buffer, const Span *spans) {
  Span life = {buffer->first_use, buffer->last_use};
  int64_t copies = 1;
  if (buffer->per_worker)
    copies =
        MIN(schedule->phases.items[schedule->stages.items[life.first].phase].parts, schedule->target.workers);
  else
    life = (Span){spans[life.first].first, spans[MIN(life.last, schedule->phases.count)].last};
  return json_pack("{s:I, s:i, s:i, s:I, s:I}", "offset", bytes(buffer->offset), "first", life.first, "last",
                   life.last, "copies", (json_int_t)copies, "stride", bytes(buffer->worker_stride));
}

json_t *describe_buffers(const Schedule *schedule, const Program *program) {
  g_autoptr(Arena) arena = arena_create();
  const Span *spans = phase_spans(arena, schedule, program);
  json_t *buffers = json_array();
  for (BufferId id = 0; id < schedule->buffers.count; id++) {
    const Buffer *buffer = &schedule->buffers.items[id];
    if (buffer->first_use < 0 || buffer->on_chip) {
      json_array_append_new(buffers, json_null());
      continue;
    }
    bool temporary = buffer->variable == NO_VARIABLE;
    json_array_append_new(
        buffers, json_pack("{s:s, s:s, s:I, s:o*}", "name",
                           temporary ? arena_printf(arena, "t%d", id) : variable_in(schedule, buffer)->name,
                           "shape", buffer_shape(arena, schedule, buffer), "bytes", bytes(buffer->size),
                           "place", temporary ? describe_place(schedule, buffer, spans) : NULL));
  }
  return buffers;
}
