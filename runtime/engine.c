#include "runtime/engine.h"

#include "runtime/device/cpu/cpu_device.h"
#include "runtime/device/cuda/cuda_device.h"
#include "runtime/device/executable.h"
#include "runtime/device/program_cache.h"
#include "runtime/device/tensor.h"

#include <string.h>

enum { MAX_THREADS = 1024 };

struct Engine {
  EngineOptions options;
  Device *device;
  CompileOptions compile_options;
  GTree *tensors; // by name
  uint64_t clock; // counts writes and runs
};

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

// Engines

const char *const PRECISION_NAMES[] = {
    [PRECISION_F32] = "f32", [PRECISION_TF32] = "tf32", [PRECISION_BF16] = "bf16"};

CompileOptions engine_compile_options(const EngineOptions *options) {
  return (CompileOptions){.target =
                              options->device == DEVICE_CUDA ? cuda_target(options) : cpu_target(options),
                          .switched_off = options->switched_off};
}

bool engine_check_options(const EngineOptions *options, GError **error) {
  if (options->threads < 0 || options->threads > MAX_THREADS)
    return fail_with(error, "the number of threads must be from 1 to %d, not %d", MAX_THREADS,
                     options->threads);
  int lanes = options->lanes;
  if (lanes != 0 && lanes != 4 && lanes != 8 && lanes != 16 && lanes != 32)
    return fail_with(error, "a vector has 4, 8, 16 or 32 lanes, not %d", lanes);
  return true;
}

// A GPU that is there but cannot be used is no error, but the description says why it was passed over.
static Device *open_best_device(const EngineOptions *options, GError **error) {
  g_autoptr(GError) obstacle = NULL;
  Device *device = cuda_gpu_present() ? cuda_device_create(options, &obstacle) : NULL;
  if (!device)
    device = cpu_device_create(options, error);
  if (device && obstacle) {
    g_autofree char *plain = device->description;
    device->description = g_strdup_printf("%s (the GPU is not used: %s)", plain, obstacle->message);
  }
  return device;
}

static Device *open_device(const EngineOptions *options, GError **error) {
  switch (options->device) {
  case DEVICE_AUTO:
    return open_best_device(options, error);
  case DEVICE_CPU:
    return cpu_device_create(options, error);
  case DEVICE_CUDA:
    return cuda_device_create(options, error);
  }
  g_assert_not_reached();
}

static void destroy_tensor(void *item) {
  Tensor *tensor = item;
  g_assert(tensor->users == 0);
  if (!tensor->is_view)
    tensor->device->methods->release(tensor->device, tensor->memory);
  g_free(tensor);
}

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *context) {
  return strcmp(a, b);
}

Engine *engine_create(const EngineOptions *options, GError **error) {
  Device *device = engine_check_options(options, error) ? open_device(options, error) : NULL;
  if (!device)
    return NULL;
  Engine *engine = g_new(Engine, 1);
  *engine = (Engine){.options = *options,
                     .device = device,
                     .compile_options = {.target = device->target, .switched_off = options->switched_off},
                     .tensors = g_tree_new_full(compare_names, NULL, g_free, destroy_tensor)};
  return engine;
}

Engine *engine_create_twin(const Engine *engine, GError **error) {
  EngineOptions options = engine->options;
  options.device = engine_is_host(engine) ? DEVICE_CPU : DEVICE_CUDA;
  options.on_compile = NULL;
  return engine_create(&options, error);
}

void engine_destroy(Engine *engine) {
  if (!engine)
    return;
  g_tree_destroy(engine->tensors);
  engine->device->methods->destroy(engine->device);
  g_free(engine);
}

const char *engine_describe(const Engine *engine) {
  return engine->device->description;
}

char *engine_identity(const Engine *engine) {
  g_autofree char *device = engine->device->methods->identify(engine->device);
  const CompileOptions *options = &engine->compile_options;
  return g_strdup_printf("%s\n%s, switches %d", device, PRECISION_NAMES[options->target.precision],
                         options->switched_off);
}

const CompileOptions *engine_compilation(const Engine *engine) {
  return &engine->compile_options;
}

bool engine_is_host(const Engine *engine) {
  return !engine->device->courier;
}

bool engine_wait(Engine *engine, GError **error) {
  return engine->device->methods->wait(engine->device, error);
}

int64_t engine_free_bytes(const Engine *engine) {
  return engine->device->methods->free_bytes(engine->device);
}

int64_t engine_needed_bytes(const Engine *engine, const Program *program) {
  int64_t floats = program->arena_floats;
  for (int i = 0; i < program->variables.count; i++)
    if (!g_tree_lookup(engine->tensors, program->variables.items[i].name))
      floats += shape_count(program->variables.items[i].shape);
  return floats * (int64_t)sizeof(float);
}

// Tensors

static bool check_shape(const Tensor *tensor, const char *name, Shape shape, GError **error) {
  if (shape_equal(tensor->shape, shape))
    return true;
  g_autoptr(GString) held = g_string_new(NULL);
  g_autoptr(GString) wanted = g_string_new(NULL);
  shape_print(held, tensor->shape);
  shape_print(wanted, shape);
  return fail_with(error, "the tensor %s has shape %s, but is used with shape %s", name, held->str,
                   wanted->str);
}

static Tensor *find_or_make_tensor(Engine *engine, const char *name, Shape shape, GError **error) {
  Tensor *tensor = g_tree_lookup(engine->tensors, name);
  if (tensor)
    return check_shape(tensor, name, shape, error) ? tensor : NULL;
  DeviceMemory memory;
  if (!engine->device->methods->allocate(engine->device, shape_count(shape), &memory, error))
    return NULL;
  tensor = g_new(Tensor, 1);
  *tensor = (Tensor){.device = engine->device, .shape = shape, .memory = memory};
  g_tree_insert(engine->tensors, g_strdup(name), tensor);
  return tensor;
}

Tensor *engine_hold(Engine *engine, const char *name, Shape shape, GError **error) {
  Tensor *tensor = find_or_make_tensor(engine, name, shape, error);
  if (tensor)
    tensor->users++;
  return tensor;
}

void engine_add_view(Engine *engine, const char *name, Shape shape, const Tensor *host, int64_t offset) {
  Tensor view = {engine->device, shape, memory_within(host->memory, offset, shape_count(shape)),
                 .is_view = true};
  g_tree_insert(engine->tensors, g_strdup(name), g_memdup2(&view, sizeof view));
}

void tensor_let_go(Tensor *tensor) {
  tensor->users--;
}

void engine_note_write(Engine *engine, Tensor *tensor) {
  tensor->written_at = ++engine->clock;
}

static float *transpose(const float *from, int64_t rows, int64_t columns, float *to) {
  for (int64_t row = 0; row < rows; row++)
    for (int64_t column = 0; column < columns; column++)
      to[column * rows + row] = from[row * columns + column];
  return to;
}

// Room for the tensor as the device has it, unless that is row-major.
static float *room_to_transpose(const char *name, Shape shape, int64_t *rows, int64_t *columns) {
  *rows = shape.size[0] * shape.size[1];
  *columns = shape_count(shape) / MAX(*rows, 1);
  return is_stored_transposed(name, shape) ? g_new(float, shape_count(shape)) : NULL;
}

bool engine_write(Engine *engine, const char *name, Shape shape, const float *values, GError **error) {
  Tensor *tensor = find_or_make_tensor(engine, name, shape, error);
  if (!tensor)
    return false;
  engine_note_write(engine, tensor);
  int64_t rows, columns;
  g_autofree float *stored = room_to_transpose(name, shape, &rows, &columns);
  return engine->device->methods->write(engine->device, tensor->memory,
                                        stored ? transpose(values, rows, columns, stored) : values, error);
}

bool engine_write_scalar(Engine *engine, const char *name, double value, GError **error) {
  return engine_write(engine, name, SCALAR_SHAPE, &(float){(float)value}, error);
}

bool engine_start_clock(Engine *engine, int64_t steps, int64_t seed, GError **error) {
  return engine_write_scalar(engine, CLOCK_STEP, 0, error) &&
         engine_write_scalar(engine, CLOCK_STEPS, (double)steps, error) &&
         engine_write_scalar(engine, CLOCK_SEED, (double)seed, error);
}

bool engine_read(Engine *engine, const char *name, float *values, GError **error) {
  const Tensor *tensor = g_tree_lookup(engine->tensors, name);
  if (!tensor)
    return fail_with(error, "there is no tensor called %s", name);
  int64_t rows, columns;
  g_autofree float *stored = room_to_transpose(name, tensor->shape, &rows, &columns);
  if (!engine->device->methods->read(engine->device, tensor->memory, stored ? stored : values, error))
    return false;
  if (stored)
    transpose(stored, columns, rows, values);
  return true;
}

bool engine_shape(const Engine *engine, const char *name, Shape *shape) {
  const Tensor *tensor = g_tree_lookup(engine->tensors, name);
  if (tensor)
    *shape = tensor->shape;
  return tensor != NULL;
}

char **engine_names(const Engine *engine, const char *prefix) {
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  for (GTreeNode *node = g_tree_lower_bound(engine->tensors, prefix);
       node && g_str_has_prefix(g_tree_node_key(node), prefix); node = g_tree_node_next(node))
    g_strv_builder_add(names, g_tree_node_key(node));
  return g_strv_builder_end(names);
}

void engine_drop(Engine *engine, const char *prefix) {
  g_auto(GStrv) names = engine_names(engine, prefix);
  for (char **name = names; *name; name++)
    g_tree_remove(engine->tensors, *name);
}

// Cancels the assignments to tensors that the engine holds, and counts those that are left.
static int keep_new_assignments(const Engine *engine, Graph *graph) {
  int count = 0;
  for (int i = 0; i < graph->variables.count; i++) {
    Variable *variable = &graph->variables.items[i];
    if (g_tree_lookup(engine->tensors, variable->name))
      variable->next = NO_NODE;
    count += variable->next != NO_NODE;
  }
  return count;
}

bool engine_initialize(Engine *engine, const Graph *graph, GError **error) {
  g_autoptr(Graph) initializer = compile_initializer(graph);
  if (keep_new_assignments(engine, initializer) == 0)
    return true;
  g_autoptr(Executable) executable = executable_create(engine, initializer, error);
  if (executable && executable_run(executable, error))
    return true;

  // Parameters that were made but never set must not pass for initialised ones.
  g_clear_pointer(&executable, executable_destroy);
  for (int i = 0; i < initializer->variables.count; i++)
    if (initializer->variables.items[i].next != NO_NODE)
      g_tree_remove(engine->tensors, initializer->variables.items[i].name);
  return false;
}

// Executables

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
