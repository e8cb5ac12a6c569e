#include "tests/cuda/doubles/driver/streams.h"

struct CUevent_st {
  Position position; // empty until it is recorded
  bool timed;
};

static void *acquire(void *box) {
  return box ? g_rc_box_acquire(box) : NULL;
}

void position_set(Position *position, Position value) {
  Position old = *position;
  *position = (Position){acquire(value.step), acquire(value.graph), value.node};
  g_clear_pointer(&old.step, g_rc_box_release);
  g_clear_pointer(&old.graph, g_rc_box_release);
}

bool position_is_captured(const Position *position) {
  return position->graph && position->graph->origin;
}

// Both kinds begin with their position.
static void clear_position(void *object) {
  position_set(object, (Position){0});
}

static const Kind STREAM = {"stream", sizeof(struct CUstream_st), clear_position};
static const Kind EVENT = {"event", sizeof(struct CUevent_st), clear_position};

// ---- Streams

bool demand_stream(Call *call, CUstream stream) {
  return demand_sound_context(call) &&
         demand(call, stream != NULL, CUDA_ERROR_INVALID_HANDLE,
                "the default stream cannot be captured, and other streams do not wait for it") &&
         demand_object(call, stream, &STREAM) &&
         demand(call, !position_is_captured(&stream->end) || !stream->end.graph->invalidated,
                CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error has invalidated the capture");
}

static void queue_on(CUstream stream, Work *work, Step *also_after) {
  Step *step = queue_add(work, stream->end.step, also_after);
  position_set(&stream->end, (Position){.step = step});
  g_rc_box_release(step);
}

void stream_add(CUstream stream, Work *work) {
  if (position_is_captured(&stream->end))
    capture_node(&stream->end, work, NO_NODE);
  else
    queue_on(stream, work, NULL);
}

void stream_launch(CUstream stream, Work *work) {
  counts.launches += !position_is_captured(&stream->end);
  stream_add(stream, work);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_sound_context(&call) &&
      demand(&call, Flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "unknown flags"))
    *phStream = object_create(&STREAM);
  return call.status;
}

CUresult cuStreamDestroy(CUstream hStream) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_object(&call, hStream, &STREAM) &&
      demand(&call, !position_is_captured(&hStream->end), CUDA_ERROR_ILLEGAL_STATE, "end its capture first"))
    object_destroy(hStream);
  return call.status;
}

CUresult cuStreamSynchronize(CUstream hStream) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_stream(&call, hStream) && demand_no_capture(&call)) {
    counts.synchronizations++;
    queue_run_until(hStream->end.step);
    demand_sound_context(&call);
  }
  return call.status;
}

// ---- Events

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_sound_context(&call) &&
      demand(&call, Flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_VALUE,
             "unknown flags")) {
    *phEvent = object_create(&EVENT);
    (*phEvent)->timed = !(Flags & CU_EVENT_DISABLE_TIMING);
  }
  return call.status;
}

CUresult cuEventDestroy(CUevent hEvent) {
  return destroy_on_request(__func__, hEvent, &EVENT);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  g_auto(Call) call = call_begin(__func__);
  if (!demand_stream(&call, hStream) || !demand_object(&call, hEvent, &EVENT))
    return call.status;
  if (!position_is_captured(&hStream->end))
    queue_on(hStream, NULL, NULL);
  position_set(&hEvent->position, hStream->end);
  return CUDA_SUCCESS;
}

static bool demand_uncaptured_event(Call *call, CUevent event) {
  return demand_sound_context(call) && demand_object(call, event, &EVENT) &&
         demand(call, !event->position.graph, CUDA_ERROR_CAPTURED_EVENT,
                "the event was last recorded in a capture");
}

static void wait_in_capture(Call *call, CUstream stream, const Position *awaited) {
  if (!position_is_captured(&stream->end)) {
    position_set(&stream->end, (Position){stream->end.step, awaited->graph, awaited->node});
    capture_node(&stream->end, NULL, NO_NODE); // so that even an idle branch must rejoin
  } else if (demand(call, awaited->graph == stream->end.graph, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                    "a capture cannot wait for an event that was recorded outside it")) {
    capture_node(&stream->end, NULL, awaited->node);
  } else {
    stream->end.graph->invalidated = true;
  }
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
  g_auto(Call) call = call_begin(__func__);
  if (!demand_stream(&call, hStream) || !demand_object(&call, hEvent, &EVENT) ||
      !demand(&call, Flags == 0, CUDA_ERROR_INVALID_VALUE, "the double takes no flags"))
    return call.status;
  if (position_is_captured(&hEvent->position) || position_is_captured(&hStream->end))
    wait_in_capture(&call, hStream, &hEvent->position);
  else if (demand_uncaptured_event(&call, hEvent))
    queue_on(hStream, NULL, hEvent->position.step);
  return call.status;
}

CUresult cuEventSynchronize(CUevent hEvent) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_no_capture(&call) && demand_uncaptured_event(&call, hEvent)) {
    counts.event_waits++;
    queue_run_until(hEvent->position.step);
    demand_sound_context(&call);
  }
  return call.status;
}

// Each refusal moves the GPU on a little, so that polling comes to an end.
CUresult cuEventQuery(CUevent hEvent) {
  g_auto(Call) call = call_begin(__func__);
  if (!demand_no_capture(&call) || !demand_uncaptured_event(&call, hEvent) || !hEvent->position.step ||
      hEvent->position.step->done)
    return call.status;
  queue_run_one();
  return CUDA_ERROR_NOT_READY;
}

static bool demand_time(Call *call, CUevent event) {
  return demand_uncaptured_event(call, event) &&
         demand(call, event->timed && event->position.step, CUDA_ERROR_INVALID_HANDLE,
                "the event has no timing, or was never recorded") &&
         demand(call, event->position.step->done, CUDA_ERROR_NOT_READY, "nothing has waited for the event");
}

// The time is the emulator's, and says nothing of any GPU.
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_time(&call, hStart) && demand_time(&call, hEnd))
    *pMilliseconds = 1e-3F * (float)(hEnd->position.step->done_at - hStart->position.step->done_at);
  return call.status;
}

// Drivers before CUDA 12.8 have only the plain name, whose parameters are the same.
extern __typeof__(cuEventElapsedTime) old_elapsed_time __asm__("cuEventElapsedTime")
    __attribute__((visibility("default"), alias(G_STRINGIFY(cuEventElapsedTime))));
