#include "compiler/ir/printable.h"
#include "runtime/files/json.h"
#include "runtime/training/plan.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/experiment.h"
#include "tools/nsmc/report.h"

#include <stdio.h>
#include <string.h>

enum { DEFAULT_DEPTH = 1, COLUMNS = 6, NAME_COLUMNS = 2 };

// ---- The table of blocks

static void add_row(GPtrArray *cells, const BlockSummary *block) {
  const char *name = *block->path ? block->path : "(model)";
  g_ptr_array_add(cells, g_strdup_printf("%*s%s", 2 * block->depth, "", name));
  g_ptr_array_add(cells, g_strdup(block->block));
  g_ptr_array_add(cells, g_strdup(with_commas(block->parameters).text));
  g_ptr_array_add(cells, g_strconcat(with_prefix(block->flops).text, "FLOP", NULL));
  g_ptr_array_add(cells, g_strconcat(with_prefix(block->activation_bytes).text, "B", NULL));
  g_ptr_array_add(cells,
                  *block->output ? g_strdup_printf("  %s -> %s", block->input, block->output) : g_strdup(""));
}

// Names to the left and numbers to the right. The shapes, which may be long, come last and are not padded.
static void print_table(const GPtrArray *cells) {
  int widths[COLUMNS] = {0};
  for (guint i = 0; i < cells->len; i++)
    widths[i % COLUMNS] = MAX(widths[i % COLUMNS], (int)strlen(cells->pdata[i]));
  for (char **row = (char **)cells->pdata; row < (char **)cells->pdata + cells->len; row += COLUMNS) {
    for (int column = 0; column < COLUMNS - 1; column++)
      printf("%s%*s", column ? "  " : "", column < NAME_COLUMNS ? -widths[column] : widths[column],
             row[column]);
    puts(row[COLUMNS - 1]);
  }
}

static void print_blocks(const Module *module, int depth) {
  static const char *const HEADINGS[COLUMNS] = {"instance", "block",       "parameters",
                                                "forward",  "activations", "  shapes"};
  int count;
  const BlockSummary *blocks = module_blocks(module, &count);
  if (count == 0)
    return;
  g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
  for (int column = 0; column < COLUMNS; column++)
    g_ptr_array_add(cells, g_strdup(HEADINGS[column]));
  BlockSummary total = {.path = "total", .block = "", .input = "", .output = ""};
  for (const BlockSummary *block = blocks; block < blocks + count; block++) {
    if (block->depth <= depth)
      add_row(cells, block);
    if (block->depth == 0) {
      total.parameters += block->parameters;
      total.flops += block->flops;
      total.activation_bytes += block->activation_bytes;
    }
  }
  add_row(cells, &total);
  print_table(cells);
  putchar('\n');
}

// ---- The compiled graph

static const char *const GRAPH_NAMES[] = {[GRAPH_TRAIN] = "training step",
                                          [GRAPH_PREDICT] = "prediction",
                                          [GRAPH_ENCODE] = "encoding",
                                          [GRAPH_DECODE] = "decoding",
                                          [GRAPH_FORWARD] = "entry point"};

typedef struct {
  ProgramCost cost;
  int64_t arena_bytes;
} Needs;

// Each part of a loop is a program with an arena of its own.
static void add_needs(Needs *needs, const Graph *graph, const CompileOptions *options, int64_t times) {
  g_autoptr(Program) program = compile_outline(graph, options);
  cost_add(&needs->cost, program_cost(program), times);
  needs->arena_bytes += program->arena_floats * (int64_t)sizeof(float);
  for (int i = 0; i < graph->loops.count; i++) {
    const Repetition *loop = &graph->loops.items[i];
    g_autoptr(Graph) start = compile_loop_part(graph, loop, LOOP_START);
    g_autoptr(Graph) trip = compile_loop_part(graph, loop, LOOP_TRIP);
    add_needs(needs, start, options, times);
    add_needs(needs, trip, options, times * loop->trips);
  }
}

static void print_cost(Needs needs, GraphKind kind) {
  ProgramCost cost = needs.cost;
  printf("compiled %s: %s launch%s, %sFLOP, %sB moved, %sB of arena\n", GRAPH_NAMES[kind],
         with_commas(cost.launches).text, cost.launches == 1 ? "" : "es", with_prefix(cost.flops).text,
         with_prefix(cost.bytes).text, with_prefix(needs.arena_bytes).text);
}

static void print_cost_as_json(Needs needs, Target target, const Graph *graph, GraphKind kind) {
  ProgramCost cost = needs.cost;
  // clang-format off
  g_autoptr(JsonValue) figures = json_pack("{s:s, s:s, s:s, s:I, s:I, s:I, s:I, s:I}",
      "graph", GRAPH_NAMES[kind],
      "device", target.dialect == DIALECT_CUDA ? "cuda" : "cpu",
      "precision", PRECISION_NAMES[target.precision],
      "parameters", (json_int_t)count_parameters(graph),
      "launches", (json_int_t)cost.launches,
      "flops", (json_int_t)cost.flops,
      "bytes_moved", (json_int_t)cost.bytes,
      "arena_bytes", (json_int_t)needs.arena_bytes);
  // clang-format on
  print_json(figures);
}

// ---- Checking

// Every stage, sampler and prediction, not only the graph that the table shows.
static bool check_declarations(const Experiment *experiment, GError **error) {
  bool predicts = experiment->dataset && module_dynamics(experiment->module) != DYNAMICS_NONE;
  if (module_stage_count(experiment->module) > 0) {
    g_autoptr(TrainingPlan) plan = experiment_plan(experiment, error);
    g_autoptr(Rollout) test = plan && predicts ? experiment_test(experiment, plan, error) : NULL;
    return plan && (!predicts || test);
  }
  g_autoptr(Graph) prediction =
      predicts ? experiment_graph(experiment, (GraphChoice){.kind = GRAPH_PREDICT}, 1, error) : NULL;
  return !predicts || prediction;
}

static bool check(const Settings *settings, int depth, GError **error) {
  g_autoptr(Experiment) experiment = experiment_open(settings, error);
  GraphChoice choice;
  if (!experiment || !check_declarations(experiment, error) ||
      !experiment_choose_graph(experiment, &choice, error))
    return false;
  GraphKind kind = choice.kind;
  if (kind == GRAPH_FORWARD && !settings->graph && !module_declares(experiment->module, "forward") &&
      !module_declares(experiment->module, "predict")) {
    g_autofree char *name = printable_line(settings->operand);
    if (settings->json)
      puts("{}");
    else
      printf("%s: no errors; it has nothing to run, so no shapes were checked\n", name);
    return true;
  }
  g_autoptr(Graph) graph = experiment_graph(experiment, choice, 1, error);
  CompileOptions options;
  if (!graph || !settings_compile_options(settings, &options, error))
    return false;
  Needs needs = {0};
  add_needs(&needs, graph, &options, 1);
  if (settings->json) {
    print_cost_as_json(needs, options.target, graph, kind);
  } else {
    print_blocks(experiment->module, depth);
    print_cost(needs, kind);
  }
  return true;
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  int depth = DEFAULT_DEPTH;
  const GOptionEntry own[] = {
      {"depth", 0, 0, G_OPTION_ARG_INT, &depth, "How deep into the blocks the table goes; default: 1", "N"},
      {0}};
  g_auto(Settings) settings = {0};
  return settings_parse(&settings, command, own, arguments, error) &&
         (depth >= 0 || fail_usage(error, "--depth must not be negative")) && check(&settings, depth, error);
}

const Command CHECK_COMMAND = {
    .name = "check",
    .usage = "FILE.nsm",
    .summary = "Report errors, or shapes, parameters, FLOPs and memory",
    .takes = TAKES_DEFINES | TAKES_DATA | TAKES_DEVICE | TAKES_THREADS | TAKES_TENSORS | TAKES_GRAPH |
             TAKES_SWITCHES | TAKES_JSON,
    .run = run_command,
};
