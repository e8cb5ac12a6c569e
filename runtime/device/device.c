#include "runtime/device/device.h"

// Integer arithmetic, since the result may lie outside the buffer until the kernel adds its own indices.
static Word displaced(Word pointer, int64_t floats) {
  return (Word){.integer = pointer.integer + floats * (int64_t)sizeof(float)};
}

Word argument_value(const Argument *argument, const Bindings *bindings, Turn turn) {
  int64_t displacement = argument->offset + turn.part * argument->part_stride +
                         turn.worker * argument->worker_stride + turn.band * argument->band_stride;
  switch (argument->kind) {
  case ARGUMENT_VARIABLE:
    return displaced(bindings->variables[argument->variable], displacement);
  case ARGUMENT_ARENA:
    return displaced(bindings->arena, displacement);
  case ARGUMENT_INTEGER:
    return (Word){.integer = displacement};
  case ARGUMENT_CONTINUES:
    return (Word){.integer = (argument->part_stride && turn.part != turn.worker) ||
                             (argument->band_stride && turn.band > 0)};
  }
  g_assert_not_reached();
}

bool fail_for_memory(GError **error, const char *place, int64_t bytes, int64_t free_bytes) {
  g_autofree char *needed = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
  g_autofree char *left = g_format_size_full(free_bytes, G_FORMAT_SIZE_IEC_UNITS);
  g_set_error(error, ENGINE_ERROR, ENGINE_ERROR_MEMORY,
              "not enough memory on %s: %s more are needed and %s are free", place, needed, left);
  return false;
}
