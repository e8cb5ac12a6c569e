#include "runtime/engine.h"

#include "runtime/device/cpu/cpu_device.h"
#include "runtime/device/cuda/cuda_device.h"
#include "runtime/device/tensor.h"

#include <string.h>

enum { MAX_THREADS = 1024 };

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
