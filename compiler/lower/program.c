// Collects the kernels of a schedule, each distinct one once, and the launches that bind them to memory.
#include "compiler/lower/lower.h"
#include "compiler/print/source.h"

typedef struct {
  const Schedule *schedule;
  Program *program;
  Arena *scratch;
  GHashTable *kernel_numbers; // by the text of the kernel under a blank name
  int *variable_numbers;      // in the program, for each of the graph's
} Linker;

enum { NAME_DIGITS = 20 }; // 80 bits of the hash

static int intern_kernel(Linker *linker, const KernelIr *ir) {
  Program *program = linker->program;
  g_autoptr(GString) text = g_string_new(NULL);
  print_kernel(text, ir, &program->target, "");
  const int *known = g_hash_table_lookup(linker->kernel_numbers, text->str);
  if (known)
    return *known;

  g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
  Kernel kernel = {.name = arena_printf(program->arena, "kernel_%.*s", NAME_DIGITS, hash)};
  g_hash_table_insert(linker->kernel_numbers, g_strdup(text->str),
                      g_memdup2(&program->kernels.count, sizeof(int)));
  print_kernel(g_string_truncate(text, 0), ir, &program->target, kernel.name);
  kernel.source = arena_copy(program->arena, text->str, text->len + 1, 1);
  return VECTOR_PUSH(program->arena, program->kernels, kernel);
}

static ProgramVariable *intern_variable(Linker *linker, int number) {
  Program *program = linker->program;
  if (linker->variable_numbers[number] == NO_VARIABLE) {
    const Variable *variable = &linker->schedule->graph->variables.items[number];
    ProgramVariable entry = {arena_printf(program->arena, "%s", variable->name), variable->role,
                             .shape = variable->shape};
    linker->variable_numbers[number] = VECTOR_PUSH(program->arena, program->variables, entry);
  }
  return &program->variables.items[linker->variable_numbers[number]];
}

static void note_variables(Linker *linker, const Stage *stage) {
  const Schedule *schedule = linker->schedule;
  for (int i = 0; i < stage_access_count(stage); i++) {
    RegionId region = stage_access(stage, i)->region;
    if (region == NO_REGION || region_buffer(schedule, region)->variable == NO_VARIABLE)
      continue;
    ProgramVariable *variable = intern_variable(linker, region_buffer(schedule, region)->variable);
    *(i < stage->exprs.count ? &variable->read : &variable->written) = true;
    variable->read_by_setup |= schedule->phases.items[stage->phase].setup;
  }
}

static Origin copy_origin(Arena *arena, Origin origin) {
  return (Origin){origin.file ? arena_printf(arena, "%s", origin.file) : NULL, origin.line,
                  origin.scope ? arena_printf(arena, "%s", origin.scope) : NULL};
}

static Launch link_stage(Linker *linker, const Stage *stage) {
  Arena *arena = linker->program->arena;
  arena_empty(linker->scratch);
  KernelIr ir = lower_stage(linker->schedule, stage, linker->scratch);
  note_variables(linker, stage);
  Argument *arguments = ARENA_NEW(arena, Argument, ir.arguments.count);
  for (int i = 0; i < ir.arguments.count; i++) {
    arguments[i] = ir.arguments.items[i].binding;
    if (arguments[i].kind == ARGUMENT_VARIABLE)
      arguments[i].variable = linker->variable_numbers[arguments[i].variable];
  }
  int64_t tasks = kernel_task_count(&ir);
  if (linker->program->target.dialect == DIALECT_CUDA)
    tasks = divide_up(tasks, CUDA_BLOCK_THREADS / linker->program->target.lanes);
  return (Launch){.kernel = intern_kernel(linker, &ir),
                  .arguments = arguments,
                  .argument_count = ir.arguments.count,
                  .tasks = tasks,
                  .flops = stage_flops(stage),
                  .bytes = stage_bytes(stage),
                  .origin = copy_origin(arena, stage->origin)};
}

Program *lower_schedule(const Schedule *schedule) {
  Arena *arena = arena_create();
  Program *program = ARENA_NEW(arena, Program, 1);
  *program = (Program){.arena = arena,
                       .target = schedule->target,
                       .prelude = print_prelude(arena, &schedule->target),
                       .arena_floats = schedule->arena_floats};
  g_autoptr(Arena) scratch = arena_create();
  g_autoptr(GHashTable) kernel_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  g_autofree int *variable_numbers = g_new(int, schedule->graph->variables.count);
  for (int i = 0; i < schedule->graph->variables.count; i++)
    variable_numbers[i] = NO_VARIABLE;
  Linker linker = {schedule, program, scratch, kernel_numbers, variable_numbers};

  for (int first = 0, end; first < schedule->stages.count; first = end) {
    end = schedule_phase_end(schedule, first);
    Launch *launches = ARENA_NEW(arena, Launch, end - first);
    for (int s = first; s < end; s++)
      launches[s - first] = link_stage(&linker, &schedule->stages.items[s]);
    SchedulePhase phase = schedule->phases.items[schedule->stages.items[first].phase];
    VECTOR_PUSH(arena, program->phases, (Phase){phase.kind, launches, end - first, phase.parts});
    program->setup_phases += phase.setup;
  }
  return program;
}
