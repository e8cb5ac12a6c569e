#include "compiler/compile.h"

#include "compiler/ir/error.h"
#include "compiler/lower/lower.h"
#include "compiler/print/dump.h"
#include "compiler/print/source.h"
#include "compiler/schedule/passes.h"
#include "compiler/simplify/rebuild.h"
#include "compiler/simplify/simplify.h"

static bool replace(Graph **graph, Graph *better) {
  if (better) {
    graph_destroy(*graph);
    *graph = better;
  }
  return better;
}

// The last round sees the uses that the others left.
Graph *compile_simplified(const Graph *graph, const CompileOptions *options) {
  enum { MOST_REGROUPINGS = 4 };
  g_autoptr(Graph) simpler = simplify(graph);
  for (int round = 0; round < MOST_REGROUPINGS && !(options->switched_off & SWITCH_OFF_REGROUPING); round++)
    if (!replace(&simpler, regroup_products(simpler)))
      break;
  // Winograd's transforms would magnify the rounding of bfloat16, which saves as much without them.
  bool cpu = options->target.dialect == DIALECT_C, pairs = cpu && options->target.precision == PRECISION_BF16;
  if (cpu && !pairs && !(options->switched_off & SWITCH_OFF_WINOGRAD))
    replace(&simpler, shorten_convolutions(simpler, options->target.lanes));
  replace(&simpler, simplify(simpler));
  if (pairs)
    replace(&simpler, pair_terms(simpler, options->target.lanes));
  return g_steal_pointer(&simpler);
}

Schedule *compile_schedule(const Graph *simplified, const CompileOptions *options, Arena *arena) {
  bool gpu = options->target.dialect == DIALECT_CUDA;
  bool recomputes = !(options->switched_off & (SWITCH_OFF_CHAINING | SWITCH_OFF_RECOMPUTING));
  Schedule *schedule = build_stages(simplified, options, arena);
  schedule_verify(schedule);
  partition_batch(schedule, options->switched_off);
  if (!gpu && recomputes)
    recompute_cheap_values(schedule);
  if (!gpu && !(options->switched_off & SWITCH_OFF_CHAINING))
    form_bands(schedule);
  if (!gpu)
    split_reductions(schedule);
  schedule_verify(schedule);
  if (!(options->switched_off & SWITCH_OFF_MERGING))
    merge_stages(schedule);
  if (gpu && recomputes)
    recompute_cheap_values(schedule);
  update_in_place(schedule);
  schedule_verify(schedule);
  if (gpu) {
    form_chains(schedule, options->switched_off);
    schedule_verify(schedule);
    keep_on_chip(schedule);
  } else {
    order_by_level(schedule);
    space_rows(schedule);
  }
  plan_memory(schedule);
  schedule_verify(schedule);
  return schedule;
}

static Program *compile_to(const Graph *graph, const CompileOptions *options, Detail detail) {
  g_autoptr(Arena) arena = arena_create();
  g_autoptr(Graph) simplified = compile_simplified(graph, options);
  return lower_schedule(compile_schedule(simplified, options, arena), options->switched_off, detail);
}

Program *compile(const Graph *graph, const CompileOptions *options) {
  return compile_to(graph, options, DETAIL_KERNELS);
}

Program *compile_outline(const Graph *graph, const CompileOptions *options) {
  return compile_to(graph, options, DETAIL_OUTLINE);
}

Graph *compile_initializer(const Graph *graph) {
  g_autofree NodeId *values = g_new(NodeId, graph->variables.count);
  for (int i = 0; i < graph->variables.count; i++)
    values[i] = graph->variables.items[i].initial;
  return rebuild(graph, values, NULL, NULL);
}

Graph *compile_loop_part(const Graph *graph, const Repetition *loop, LoopPart part) {
  g_autofree NodeId *values = g_new(NodeId, graph->variables.count);
  for (int i = 0; i < graph->variables.count; i++)
    values[i] = NO_NODE;
  for (int i = 0; i < loop->carried.count; i++) {
    Carried carried = loop->carried.items[i];
    values[carried.variable] = part == LOOP_START ? carried.start : carried.next;
  }
  return rebuild(graph, values, NULL, NULL);
}

static void dump_kernels(GString *out, const Schedule *schedule) {
  g_autoptr(Arena) scratch = arena_create();
  for (int s = 0; s < schedule->stages.count; s++) {
    g_string_append_printf(out, "stage %d  # ", s);
    print_origin(out, schedule->stages.items[s].origin);
    KernelIr kernel = lower_stage(schedule, &schedule->stages.items[s], scratch);
    dump_kernel(g_string_append_c(out, '\n'), &kernel);
    arena_empty(scratch);
  }
}

bool compile_dump(const Graph *graph, const CompileOptions *options, DumpStage stage, DumpFormat format,
                  GString *out, GError **error) {
  if (stage == DUMP_MEMORY && format == FORMAT_DOT)
    return fail_with(error, "the memory plan can be dumped as text or json");
  if (stage >= DUMP_KERNELS && format != FORMAT_TEXT)
    return fail_with(error, "kernels and their source can be dumped only as text");
  g_autoptr(Graph) simplified = compile_simplified(graph, options);
  if (stage <= DUMP_SIMPLIFIED) {
    dump_graph(out, stage == DUMP_GRAPH ? graph : simplified, format);
    return true;
  }
  g_autoptr(Arena) arena = arena_create();
  Schedule *schedule = compile_schedule(simplified, options, arena);
  if (stage == DUMP_SCHEDULE) {
    dump_schedule(out, schedule, format);
  } else if (stage == DUMP_MEMORY) {
    dump_memory(out, schedule, format);
  } else if (stage == DUMP_KERNELS) {
    dump_kernels(out, schedule);
  } else {
    g_autoptr(Program) program = lower_schedule(schedule, options->switched_off, DETAIL_KERNELS);
    print_program(out, program);
  }
  return true;
}
