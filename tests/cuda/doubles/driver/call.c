#include "tests/cuda/doubles/driver/call.h"

#include <stdio.h>

static GMutex lock;
DoubleCounts counts;

Call call_begin(const char *function) {
  g_mutex_lock(&lock);
  return (Call){function, CUDA_SUCCESS};
}

void call_end(G_GNUC_UNUSED Call *call) {
  g_mutex_unlock(&lock);
}

void complain(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  fprintf(stderr, "emulated GPU: %s\n", message);
  counts.complaints++;
}

void refuse(Call *call, CUresult status, const char *format, ...) {
  if (call->status != CUDA_SUCCESS)
    return;
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *reason = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  complain("%s: %s", call->function, reason);
  call->status = status;
}

void nsm_double_counts(DoubleCounts *copy) {
  G_GNUC_UNUSED g_auto(Call) call = call_begin(__func__);
  *copy = counts;
}
