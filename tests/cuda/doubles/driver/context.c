#include "tests/cuda/doubles/driver/context.h"

#include "tests/cuda/doubles/driver/streams.h"
#include "tests/cuda/doubles/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

struct CUctx_st {
  int users;
  CUresult fault;
};

static pid_t initialized_in;
static struct CUctx_st primary;
static _Thread_local CUcontext current;

bool demand_driver(Call *call) {
  return demand(call, initialized_in != 0, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
}

bool demand_context(Call *call) {
  return demand_driver(call) &&
         demand(call, current && primary.users > 0, CUDA_ERROR_INVALID_CONTEXT, "this thread has no context");
}

bool demand_sound_context(Call *call) {
  if (demand_context(call))
    call->status = primary.fault;
  return call->status == CUDA_SUCCESS;
}

void context_ruin(CUresult fault) {
  primary.fault = fault;
}

bool context_is_ruined(void) {
  return primary.fault != CUDA_SUCCESS;
}

static bool demand_no_fork(Call *call) {
  return demand(call, initialized_in == 0 || initialized_in == getpid(), CUDA_ERROR_NOT_INITIALIZED,
                "this process was forked after cuInit");
}

CUresult cuInit(unsigned Flags) {
  g_auto(Call) call = call_begin(__func__);
  if (setting_number("DEVICES", 1) == 0)
    return CUDA_ERROR_NO_DEVICE;
  if (demand(&call, Flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0") && demand_no_fork(&call))
    initialized_in = getpid();
  return call.status;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_driver(&call) && demand(&call, dev == 0, CUDA_ERROR_INVALID_DEVICE, "no device %d", dev)) {
    primary.users++;
    *pctx = &primary;
  }
  return call.status;
}

static void report_counts(void) {
  fputs("counts of the doubles:", stderr);
#define PRINT(name) fprintf(stderr, " " #name "=%" PRId64, counts.name);
  DOUBLE_COUNTS(PRINT)
#undef PRINT
  fputs("\n", stderr);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  g_auto(Call) call = call_begin(__func__);
  if (!demand(&call, dev == 0 && primary.users > 0, CUDA_ERROR_INVALID_CONTEXT, "it was not retained") ||
      --primary.users > 0)
    return call.status;
  queue_run_all();
  destroy_leaked_objects();
  primary.fault = CUDA_SUCCESS;
  current = NULL;
  if (setting_number("REPORT", 0))
    report_counts();
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_driver(&call) && demand_no_fork(&call) &&
      demand(&call, !ctx || (ctx == &primary && primary.users > 0), CUDA_ERROR_INVALID_CONTEXT,
             "%p is no context", (void *)ctx))
    current = ctx;
  return call.status;
}

CUresult cuCtxSynchronize(void) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_sound_context(&call) && demand_no_capture(&call)) {
    counts.synchronizations++;
    queue_run_all();
    demand_sound_context(&call);
  }
  return call.status;
}
