#include "compiler/lower/linker.h"
#include "compiler/print/source.h"

#include <string.h>

static int intern_kernel(Linker *linker, const GString *text, int64_t shared_floats) {
  Program *program = linker->program;
  const int *known = g_hash_table_lookup(linker->kernel_numbers, text->str);
  if (!known) {
    g_autofree char *name = name_from_text("kernel", text);
    Kernel kernel = {.name = arena_printf(program->arena, "%s", name)};
    g_autoptr(GString) source = g_string_new(text->str);
    g_string_replace(source, KERNEL_NAME_MARK, kernel.name, 0);
    kernel.source = arena_copy(program->arena, source->str, source->len + 1, 1);
    int number = VECTOR_PUSH(program->arena, program->kernels, kernel);
    known = g_memdup2(&number, sizeof number);
    g_hash_table_insert(linker->kernel_numbers, g_strdup(text->str), (int *)known);
  }
  g_assert(*known >= 0 && *known < program->kernels.count);
  Kernel *kernel = &program->kernels.items[*known];
  kernel->shared_bytes = MAX(kernel->shared_bytes, shared_floats * (int64_t)sizeof(float));
  return *known;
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
  for (int i = 0; i < ORIGIN_TEXTS; i++) {
    const char **text = origin_text(&origin, i);
    *text = *text ? arena_copy(arena, *text, strlen(*text) + 1, 1) : NULL;
  }
  return origin;
}

// A graph has one copy of each string.
static void add_origin(Arena *arena, Launch *launch, Origin origin) {
  for (int i = 0; i < launch->origins.count; i++) {
    const Origin *known = &launch->origins.items[i];
    if (known->file == origin.file && known->line == origin.line && known->scope == origin.scope &&
        known->function == origin.function && known->pass == origin.pass &&
        known->caller_file == origin.caller_file && known->caller_line == origin.caller_line)
      return;
  }
  VECTOR_PUSH(arena, launch->origins, origin);
}

static void collect_origins(const Linker *linker, Launch *launch) {
  Arena *arena = linker->program->arena;
  add_origin(arena, launch, launch->origin);
  for (int s = 0; s < launch->stages.count; s++) {
    const Stage *stage = &linker->schedule->stages.items[launch->stages.items[s]];
    add_origin(arena, launch, stage->origin);
    for (ExprId id = 0; id < stage->exprs.count; id++)
      if (stage->exprs.items[id].node)
        add_origin(arena, launch, stage->exprs.items[id].node->origin);
  }
  for (int i = 0; i < launch->origins.count; i++)
    launch->origins.items[i] = copy_origin(arena, launch->origins.items[i]);
  launch->origin = launch->origins.items[0];
}

void link_stage(Linker *linker, const Stage *stage, Launch *launch) {
  note_variables(linker, stage);
  int64_t flops = stage_flops(stage);
  // A launch of many stages is known by the one that outweighs those before it.
  launch->origin = flops >= launch->flops ? stage->origin : launch->origin;
  VECTOR_PUSH(linker->program->arena, launch->stages, (int)(stage - linker->schedule->stages.items));
  launch->flops += flops;
  launch->bytes += stage_bytes(linker->schedule, stage);
}

void link_launch(Linker *linker, Launch launch, const GString *text, int64_t shared_floats,
                 const Argument *arguments) {
  Arena *arena = linker->program->arena;
  Argument *bound = arena_copy(arena, arguments, launch.argument_count, sizeof(Argument));
  for (int i = 0; i < launch.argument_count; i++)
    if (bound[i].kind == ARGUMENT_VARIABLE)
      bound[i].variable = linker->variable_numbers[bound[i].variable];
  launch.arguments = bound;
  launch.kernel = intern_kernel(linker, text, shared_floats);
  collect_origins(linker, &launch);
  VECTOR_PUSH(arena, linker->launches, launch);
}

// A batch of products on one field, as Winograd's are, has it in planes. The stages around it go by rows.
static int64_t count_sweeps(const Schedule *schedule, const Stage *stage, const KernelIr *kernel) {
  if (!stage->tiled || kernel->digits.count < 2 ||
      kernel->digits.items[0].extent >= kernel->digits.items[1].extent)
    return 1;
  Factors factors = stage_factors(stage);
  int outer = kernel->digits.items[0].counter;
  bool is_plane = factors.row->address.step[outer] && factors.column->address.step[outer] &&
                  !region_buffer(schedule, factors.row->region)->sample_stride;
  return is_plane && access_floats(stage, factors.column) < access_floats(stage, factors.row)
             ? kernel->digits.items[0].extent
             : 1;
}

static void link_c_kernel(Linker *linker, int number) {
  const Stage *stage = &linker->schedule->stages.items[number];
  arena_empty(linker->scratch);
  KernelIr kernel = lower_stage(linker->schedule, stage, linker->scratch);
  Argument *arguments = ARENA_NEW(linker->scratch, Argument, kernel.arguments.count);
  for (int i = 0; i < kernel.arguments.count; i++) {
    arguments[i] = kernel.arguments.items[i].binding;
    arguments[i].band_stride = kernel.arguments.items[i].block_stride[0];
  }
  g_autoptr(GString) text = g_string_new(NULL);
  print_c_kernel(text, &kernel);
  Launch launch = {.argument_count = kernel.arguments.count,
                   .tasks = kernel_task_count(&kernel),
                   .sweeps = count_sweeps(linker->schedule, stage, &kernel)};
  if (stage->chain && (number == 0 || stage[-1].chain != stage->chain)) {
    launch.bands = (int)stage->chain->parts.extent[0];
    launch.chained = schedule_chain_end(linker->schedule, number) - number;
  }
  link_stage(linker, stage, &launch);
  link_launch(linker, launch, text, 0, arguments);
}

static void outline_c_kernel(Linker *linker, int number) {
  Launch launch = {0};
  link_stage(linker, &linker->schedule->stages.items[number], &launch);
  launch.origin = (Origin){0};
  VECTOR_PUSH(linker->program->arena, linker->launches, launch);
}

static void link_phase(Linker *linker, int first, int end, SwitchOff switched_off, Detail detail) {
  const Schedule *schedule = linker->schedule;
  Program *program = linker->program;
  arena_empty(linker->scratch);
  linker->launches.items = NULL;
  linker->launches.count = linker->launches.capacity = 0;
  if (schedule->target.dialect == DIALECT_CUDA)
    link_grids(linker, first, end, switched_off);
  else
    for (int s = first; s < end; s++)
      (detail == DETAIL_OUTLINE ? outline_c_kernel : link_c_kernel)(linker, s);
  SchedulePhase phase = schedule->phases.items[schedule->stages.items[first].phase];
  VECTOR_PUSH(program->arena, program->phases,
              (Phase){phase.kind, linker->launches.items, linker->launches.count, phase.parts});
  program->setup_phases += phase.setup;
}

Program *lower_schedule(const Schedule *schedule, SwitchOff switched_off, Detail detail) {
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
  Linker linker = {schedule, program, scratch, kernel_numbers, .variable_numbers = variable_numbers};

  for (int first = 0, end; first < schedule->stages.count; first = end) {
    end = schedule_phase_end(schedule, first);
    link_phase(&linker, first, end, switched_off, detail);
  }
  return program;
}
