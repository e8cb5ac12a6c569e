// Programs bound to an engine's tensors: whether they fit, loading them, and running them.
#include "runtime/device/executable.h"

#include "runtime/device/program_cache.h"
#include "runtime/device/tensor.h"

typedef struct {
  Program phases; // shares all else with the executable's
  LoadedProgram *loaded;
} Leg;

struct Executable {
  Engine *engine;
  GArray *preludes; // of ExecutablePart: the parts of the graph's loops, in order
  Program *program;
  GPtrArray *tensors; // of the program's variables
  DeviceMemory arena;
  Leg *legs; // of the program; one, unless the caller has work to start between them
  int leg_count;
  uint64_t set_up_at; // when the setup phases last ran; 0 if they have not
};

static bool bind_variable(Executable *executable, const ProgramVariable *variable, Word *address,
                          GError **error) {
  Engine *engine = executable->engine;
  if (variable->role == ROLE_PARAMETER && variable->read && !g_tree_lookup(engine->tensors, variable->name))
    return fail_with(error, "the parameter %s has no value", variable->name);
  Tensor *tensor = engine_hold(engine, variable->name, variable->shape, error);
  if (!tensor)
    return false;
  g_ptr_array_add(executable->tensors, tensor);
  *address = tensor->memory.address;
  return true;
}

// Before anything is allocated, so that the message tells the whole need.
static bool check_memory(Engine *engine, int64_t needed, GError **error) {
  int64_t free_bytes = engine_free_bytes(engine);
  // A GPU that has faulted has no free memory either, and the fault is the better message.
  return needed <= free_bytes ||
         (engine_wait(engine, error) && fail_for_memory(error, engine->device->place, needed, free_bytes));
}

// As if every value were kept twice, and every variable once for each thread. It spares most graphs a plan.
static bool fits_easily(const Engine *engine, const Graph *graph) {
  int threads = engine_is_host(engine) ? engine->compile_options.target.workers : 1;
  double floats = 0;
  for (NodeId id = 0; id < graph->nodes.count; id++)
    floats +=
        (double)shape_count(graph_shape(graph, id)) * (graph_node_variable(graph, id) ? 2 + threads : 2);
  return floats * sizeof(float) <= (double)engine_free_bytes(engine);
}

bool engine_check_room(Engine *engine, const Graph *graph, GError **error) {
  if (fits_easily(engine, graph))
    return true;
  g_autoptr(Program) program = compile_cached(graph, &engine->compile_options);
  int64_t needed = engine_needed_bytes(engine, program);
  for (int i = 0; i < graph->loops.count; i++)
    for (LoopPart part = LOOP_START; part <= LOOP_TRIP; part++) {
      g_autoptr(Graph) assignments = compile_loop_part(graph, &graph->loops.items[i], part);
      g_autoptr(Program) loop = compile_cached(assignments, &engine->compile_options);
      needed += loop->arena_floats * (int64_t)sizeof(float);
    }
  g_autoptr(Graph) initializer = compile_initializer(graph);
  g_autoptr(Program) start = compile_cached(initializer, &engine->compile_options);
  return check_memory(engine, MAX(needed, engine_needed_bytes(engine, start)), error);
}

static bool load_program(Executable *executable, GError **error) {
  const Program *program = executable->program;
  Device *device = executable->engine->device;
  g_autofree Word *variables = g_new(Word, program->variables.count);
  for (int i = 0; i < program->variables.count; i++)
    if (!bind_variable(executable, &program->variables.items[i], &variables[i], error))
      return false;
  if (program->arena_floats > 0 &&
      !device->methods->allocate(device, program->arena_floats, &executable->arena, error))
    return false;
  Bindings bindings = {.arena = executable->arena.address, .variables = variables};
  for (Leg *leg = executable->legs; leg < executable->legs + executable->leg_count; leg++)
    if (!(leg->loaded = device->methods->load(device, &leg->phases, &bindings, error)))
      return false;
  return true;
}

static Leg *cut_into_legs(const Program *program, const int *ends, int count) {
  Leg *legs = g_new0(Leg, count);
  for (int i = 0, first = 0; i < count; first = ends[i++]) {
    Program *phases = &legs[i].phases;
    *phases = *program;
    phases->phases.items = first ? program->phases.items + first : program->phases.items;
    phases->phases.count = ends[i] - first;
    phases->setup_phases = i == 0 ? program->setup_phases : 0;
  }
  return legs;
}

Executable *executable_from_program(Engine *engine, Program *program, GError **error) {
  return executable_in_legs(engine, program, &program->phases.count, 1, error);
}

Executable *executable_in_legs(Engine *engine, Program *program, const int *ends, int count, GError **error) {
  g_autoptr(Executable) executable = g_new(Executable, 1);
  *executable = (Executable){.engine = engine,
                             .preludes = g_array_new(FALSE, FALSE, sizeof(ExecutablePart)),
                             .program = program,
                             .legs = cut_into_legs(program, ends, count),
                             .leg_count = count,
                             .tensors = g_ptr_array_new_with_free_func((GDestroyNotify)tensor_let_go)};
  return check_memory(engine, engine_needed_bytes(engine, program), error) && load_program(executable, error)
             ? g_steal_pointer(&executable)
             : NULL;
}

static bool add_loop_part(Executable *executable, const Graph *graph, const Repetition *loop, LoopPart part,
                          GError **error) {
  g_autoptr(Graph) assignments = compile_loop_part(graph, loop, part);
  ExecutablePart prelude = {executable_create(executable->engine, assignments, error),
                            part == LOOP_TRIP ? loop->trips : 1};
  g_array_append_val(executable->preludes, prelude);
  return prelude.executable;
}

Executable *executable_create(Engine *engine, const Graph *graph, GError **error) {
  g_autoptr(Executable) executable =
      executable_from_program(engine, compile_cached(graph, &engine->compile_options), error);
  for (int i = 0; executable && i < graph->loops.count; i++)
    if (!add_loop_part(executable, graph, &graph->loops.items[i], LOOP_START, error) ||
        !add_loop_part(executable, graph, &graph->loops.items[i], LOOP_TRIP, error))
      return NULL;
  return g_steal_pointer(&executable);
}

void executable_destroy(Executable *executable) {
  if (!executable)
    return;
  for (guint i = 0; i < executable->preludes->len; i++)
    executable_destroy(g_array_index(executable->preludes, ExecutablePart, i).executable);
  g_array_unref(executable->preludes);
  Device *device = executable->engine->device;
  for (int i = 0; i < executable->leg_count && executable->legs[i].loaded; i++)
    device->methods->unload(device, executable->legs[i].loaded);
  g_free(executable->legs);
  if (executable->arena.floats > 0)
    device->methods->release(device, executable->arena);
  g_ptr_array_unref(executable->tensors);
  program_destroy(executable->program);
  g_free(executable);
}

static bool setup_is_stale(const Executable *executable) {
  const Program *program = executable->program;
  for (int i = 0; i < program->variables.count; i++) {
    const Tensor *tensor = executable->tensors->pdata[i];
    if (program->variables.items[i].read_by_setup && tensor->written_at >= executable->set_up_at)
      return true;
  }
  return executable->set_up_at == 0;
}

static bool run_loops(const Executable *executable, GError **error) {
  for (guint i = 0; i < executable->preludes->len; i++) {
    ExecutablePart prelude = g_array_index(executable->preludes, ExecutablePart, i);
    for (int64_t time = 0; time < prelude.times; time++)
      if (!executable_run(prelude.executable, error))
        return false;
  }
  return true;
}

static bool run_first_leg(Executable *executable, double *seconds, GError **error) {
  if (!run_loops(executable, error))
    return false;
  const Program *program = executable->program;
  Device *device = executable->engine->device;
  bool set_up = setup_is_stale(executable);
  uint64_t now = ++executable->engine->clock;
  for (int i = 0; i < program->variables.count; i++)
    if (program->variables.items[i].written)
      ((Tensor *)executable->tensors->pdata[i])->written_at = now;
  if (!device->methods->run(device, executable->legs[0].loaded, set_up ? 0 : program->setup_phases, seconds,
                            error))
    return false;
  if (set_up)
    executable->set_up_at = now;
  return true;
}

bool executable_run_leg(Executable *executable, int leg, GError **error) {
  Device *device = executable->engine->device;
  return leg == 0 ? run_first_leg(executable, NULL, error)
                  : device->methods->run(device, executable->legs[leg].loaded, 0, NULL, error);
}

bool executable_profile(Executable *executable, double *seconds, GError **error) {
  g_assert(executable->leg_count == 1);
  return run_first_leg(executable, seconds, error);
}

bool executable_run(Executable *executable, GError **error) {
  return executable_profile(executable, NULL, error);
}

const Program *executable_program(const Executable *executable) {
  return executable->program;
}

static void append_parts(GArray *parts, ExecutablePart whole) {
  const GArray *preludes = whole.executable->preludes;
  for (guint i = 0; i < preludes->len; i++) {
    ExecutablePart prelude = g_array_index(preludes, ExecutablePart, i);
    append_parts(parts, (ExecutablePart){prelude.executable, whole.times * prelude.times});
  }
  g_array_append_val(parts, whole);
}

GArray *executable_parts(Executable *executable) {
  GArray *parts = g_array_new(FALSE, FALSE, sizeof(ExecutablePart));
  append_parts(parts, (ExecutablePart){executable, 1});
  return parts;
}
