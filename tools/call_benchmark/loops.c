// The benchmark's loops in C, for its Python to call: the kernels alone, and nsm_predict.
#include "runtime/embedding/design.h"

#include <string.h>

typedef struct {
  Design *design;
  Executable *executable;
} Kernels;

Kernels *open_kernels(const char *path, const float *start, float time);
void run_kernels(const Kernels *kernels, int calls);
int call_from_c(__typeof__(nsm_predict) *predict, nsm_model *model, const void *start, void *field,
                int calls);

// Those that a handle runs, with their inputs in place. They last as long as the process.
Kernels *open_kernels(const char *path, const float *start, float time) {
  Design *design = design_create(path, &(nsm_options){0}, 0, NULL);
  Executable *executable =
      design ? executable_create(design->engine, design->graphs[MAP_MOVE][PASS_FORWARD], NULL) : NULL;
  if (!executable)
    return NULL;
  DeviceMemory input = design->buffers[port_of(MAP_MOVE, PORT_INPUT)]->memory;
  memcpy(input.address.pointer, start, input.floats * sizeof *start);
  *design->buffers[BUFFER_LEAD_TIME]->memory.address.pointer = time;
  return g_memdup2(&(Kernels){design, executable}, sizeof(Kernels));
}

void run_kernels(const Kernels *kernels, int calls) {
  for (int call = 0; call < calls; call++)
    executable_run(kernels->executable, NULL);
}

// Also for nsm_predict_double, which is called alike.
int call_from_c(__typeof__(nsm_predict) *predict, nsm_model *model, const void *start, void *field,
                int calls) {
  int failed = 0;
  for (int call = 0; call < calls; call++)
    failed |= predict(model, start, 0.5, field);
  return failed;
}
