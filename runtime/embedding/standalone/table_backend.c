// What runs a handle of an exported model: the calls in its tables, on the caller's thread.
#include "runtime/device/cpu/denormals.h"
#include "runtime/embedding/calls/handle.h"
#include "runtime/embedding/standalone/tables.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

extern const ExportedModel nsm_exported_model;

// As the kernels' prelude declares it.
typedef union {
  float *pointer;
  int64_t integer;
} Word;

typedef void KernelFunction(const Word *arguments, int64_t first_task, int64_t end_task);

enum { PAGE = 4 << 10, HUGE_PAGE = 2 << 20 };

struct Backend {
  float *block;
  Word *arguments;
  bool is_set_up[MAP_COUNT][PASS_COUNT];
};

static float *allocate_block(size_t bytes) {
  size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : PAGE;
  bytes = (bytes + alignment - 1) / alignment * alignment;
  void *block = aligned_alloc(alignment, bytes);
#ifdef MADV_HUGEPAGE
  if (block && alignment == HUGE_PAGE)
    madvise(block, bytes, MADV_HUGEPAGE); // only advice: its refusal changes no result
#endif
  return block ? memset(block, 0, bytes) : NULL;
}

static FILE *open_weights(const char *path) {
  char inside[4096];
  int length = snprintf(inside, sizeof inside, "%s/" WEIGHTS_NAME, path);
  FILE *file = length < (int)sizeof inside ? fopen(inside, "rb") : NULL;
  return file ? file : fopen(path, "rb");
}

static bool read_weights(nsm_model *model, const char *path) {
  const ExportedModel *exported = &nsm_exported_model;
  float *block = model->backend->block;
  FILE *file = open_weights(path);
  if (!file)
    return refuse(model, "cannot open %s: %s", path, strerror(errno));
  bool is_whole = fread(block, sizeof *block, exported->weights, file) == (size_t)exported->weights;
  fclose(file);
  if (!is_whole || checksum_of(block, exported->weights) != exported->checksum)
    return refuse(model, "%s is not, or does not hold, the " WEIGHTS_NAME " that was exported with this code",
                  path);
  memcpy(&model->blueprint, block, sizeof model->blueprint);
  return true;
}

static bool check_options(nsm_model *model, const nsm_options *options) {
  enum { COUNT = sizeof *options / sizeof(int) };
  int wanted[COUNT], fixed[COUNT];
  memcpy(wanted, options, sizeof wanted);
  memcpy(fixed, &model->blueprint.options, sizeof fixed);
  for (int i = 0; i < COUNT; i++)
    if (wanted[i] && wanted[i] != fixed[i])
      return refuse(
          model,
          "an exported model runs on one thread of the CPU, with the options that `nsmc export` was given");
  return true;
}

bool backend_open(nsm_model *model, const char *path, const nsm_options *options) {
  const ExportedModel *exported = &nsm_exported_model;
  Backend *backend = model->backend = calloc(1, sizeof *backend);
  if (backend) {
    backend->block = allocate_block(exported->floats * sizeof(float));
    backend->arguments = calloc(exported->argument_count + 1, sizeof(Word));
  }
  if (!backend || !backend->block || !backend->arguments)
    return refuse(model, "not enough memory");
  for (int64_t i = 0; i < exported->argument_count; i++) {
    ExportedArgument argument = exported->arguments[i];
    backend->arguments[i] = argument.is_address ? (Word){.pointer = backend->block + argument.value}
                                                : (Word){.integer = argument.value};
  }
  for (int buffer = 0; buffer < BUFFER_COUNT; buffer++)
    model->buffers[buffer] = backend->block + exported->buffers[buffer].place;
  model->is_on_host = true;
  return read_weights(model, path) && check_options(model, options);
}

void backend_close(nsm_model *model) {
  if (!model->backend)
    return;
  free(model->backend->block);
  free(model->backend->arguments);
  free(model->backend);
}

static void run_calls(const Backend *backend, int64_t first, int64_t end) {
  for (const ExportedCall *call = nsm_exported_model.calls + first; first++ < end; call++)
    ((KernelFunction *)call->kernel)(backend->arguments + call->first_argument, 0, call->tasks);
}

bool backend_run(nsm_model *model, Map map, Pass pass) {
  const ExportedModel *exported = &nsm_exported_model;
  Backend *backend = model->backend;
  FloatMode mode = flush_denormals();
  for (const ExportedPart *part = exported->parts; part < exported->parts + exported->part_count; part++) {
    if (part->map != map || part->pass != pass)
      continue;
    if (!backend->is_set_up[map][pass])
      run_calls(backend, part->first_call, part->end_of_setup);
    for (int64_t time = 0; time < part->times; time++)
      run_calls(backend, part->end_of_setup, part->end_call);
  }
  set_float_mode(mode);
  backend->is_set_up[map][pass] = true;
  return true;
}

void backend_note_write(nsm_model *model, Buffer buffer) {
  if (nsm_exported_model.buffers[buffer].is_read_by_setup)
    memset(model->backend->is_set_up, 0, sizeof model->backend->is_set_up);
}

bool backend_copy(nsm_model *model, float *to, const float *from, int64_t count, Route route) {
  (void)model;
  return copy_on_host(to, from, count, route);
}

bool backend_wait(nsm_model *model) {
  (void)model;
  return true;
}
