// What runs a handle of libnsm: an engine, with an executable for each graph.
#include "compiler/ir/printable.h"
#include "runtime/device/cuda/cuda_device.h"
#include "runtime/embedding/calls/handle.h"
#include "runtime/embedding/design.h"

struct Backend {
  Design *design;
  Device *device;
  Executable *executables[MAP_COUNT][PASS_COUNT];
};

static bool pass_on(nsm_model *model, bool succeeded, GError **error) {
  g_autofree char *message = succeeded ? NULL : printable_lines((*error)->message);
  if (message)
    refuse(model, "%s", message);
  g_clear_error(error);
  return succeeded;
}

static bool compile_graphs(Backend *backend, GError **error) {
  Design *design = backend->design;
  for (Map map = 0; map < MAP_COUNT; map++)
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
      g_autoptr(Graph) graph = g_steal_pointer(&design->graphs[map][pass]);
      if (graph && !(backend->executables[map][pass] = executable_create(design->engine, graph, error)))
        return false;
    }
  design_describe(design);
  return true;
}

bool backend_open(nsm_model *model, const char *path, const nsm_options *options) {
  Backend *backend = model->backend = g_new0(Backend, 1);
  GError *error = NULL;
  const Design *design = backend->design = design_create(path, options, 0, &error);
  if (!design || !compile_graphs(backend, &error))
    return pass_on(model, false, &error);
  backend->device = design->buffers[port_of(MAP_MOVE, PORT_INPUT)]->device;
  model->blueprint = design->blueprint;
  model->is_on_host = engine_is_host(design->engine);
  for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
    if (design->buffers[buffer])
      model->buffers[buffer] = design->buffers[buffer]->memory.address.pointer;
  return true;
}

void backend_close(nsm_model *model) {
  Backend *backend = model->backend;
  if (!backend)
    return;
  for (Map map = 0; map < MAP_COUNT; map++)
    for (Pass pass = 0; pass < PASS_COUNT; pass++)
      executable_destroy(backend->executables[map][pass]);
  g_clear_pointer(&backend->design, design_destroy);
  g_free(backend);
}

bool backend_run(nsm_model *model, Map map, Pass pass) {
  GError *error = NULL;
  return pass_on(model, executable_run(model->backend->executables[map][pass], &error), &error);
}

void backend_note_write(nsm_model *model, Buffer buffer) {
  const Design *design = model->backend->design;
  engine_note_write(design->engine, design->buffers[buffer]);
}

static bool copy_on_gpu(Device *device, float *to, const float *from, int64_t count, Route route,
                        GError **error) {
  DeviceMemory target = {{to}, count}, source = {{(float *)from}, count};
  switch (route) {
  case ROUTE_IN:
    return device->methods->write(device, target, from, error);
  case ROUTE_OUT:
    return device->methods->read(device, source, to, error);
  case ROUTE_WITHIN:
    return cuda_copy(device, target, source.address, error);
  case ROUTE_ZEROS:
    return cuda_clear(device, target, error);
  }
  g_assert_not_reached();
}

bool backend_copy(nsm_model *model, float *to, const float *from, int64_t count, Route route) {
  if (model->is_on_host)
    return copy_on_host(to, from, count, route);
  GError *error = NULL;
  return pass_on(model, copy_on_gpu(model->backend->device, to, from, count, route, &error), &error);
}

bool backend_wait(nsm_model *model) {
  GError *error = NULL;
  return pass_on(model, engine_wait(model->backend->design->engine, &error), &error);
}
