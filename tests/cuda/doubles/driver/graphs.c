// Capturing streams into a graph, and launching it.
#include "tests/cuda/doubles/driver/streams.h"

struct CUgraphExec_st {
  GArray *nodes;
  Step *last_launch; // launches of one graph never overlap, whatever their streams
};

static _Thread_local CUgraph capture;

static void clear_node(void *node) {
  g_clear_pointer(&((Node *)node)->work, work_release);
}

static void clear_graph(void *object) {
  CUgraph graph = object;
  g_array_unref(graph->nodes);
  graph->origin = NULL;
  if (capture == graph)
    capture = NULL;
}

static void clear_executable(void *object) {
  CUgraphExec executable = object;
  g_array_unref(executable->nodes);
  g_clear_pointer(&executable->last_launch, g_rc_box_release);
}

static const Kind GRAPH = {"graph", sizeof(struct CUgraph_st), clear_graph};
static const Kind EXECUTABLE = {"graph executable", sizeof(struct CUgraphExec_st), clear_executable};

// ---- Capture

bool demand_no_capture(Call *call) {
  if (capture)
    capture->invalidated = true;
  return demand(call, !capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not during a capture");
}

void capture_node(Position *position, Work *work, int also_after) {
  Node node = {work ? g_rc_box_acquire(work) : NULL, position->node, also_after};
  position->node = (int)position->graph->nodes->len;
  g_array_append_val(position->graph->nodes, node);
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  g_auto(Call) call = call_begin(__func__);
  if (!demand_stream(&call, hStream) || !demand_no_capture(&call) ||
      !demand(&call, !position_is_captured(&hStream->end), CUDA_ERROR_ILLEGAL_STATE,
              "another thread is capturing the stream") ||
      !demand(&call, mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CUDA_ERROR_INVALID_VALUE,
              "use the thread-local mode: the global one fails other threads' calls, the relaxed one none"))
    return call.status;
  capture = object_create(&GRAPH);
  *capture = (struct CUgraph_st){.nodes = g_array_new(FALSE, FALSE, sizeof(Node)), .origin = hStream};
  g_array_set_clear_func(capture->nodes, clear_node);
  position_set(&hStream->end, (Position){hStream->end.step, capture, NO_NODE});
  capture_node(&hStream->end, NULL, NO_NODE);
  return CUDA_SUCCESS;
}

static bool all_lead_to(const GArray *nodes, int end) {
  g_autofree bool *leads = g_new0(bool, nodes->len);
  leads[end] = true;
  for (int i = (int)nodes->len - 1; i > 0; i--) {
    if (!leads[i])
      return false;
    Node node = g_array_index(nodes, Node, i);
    leads[node.after] = true;
    if (node.also_after != NO_NODE)
      leads[node.also_after] = true;
  }
  return true;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
  g_auto(Call) call = call_begin(__func__);
  *phGraph = NULL;
  if (!demand(&call, capture && capture->origin == hStream, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
              "a capture ends on the stream and the thread that began it"))
    return call.status;
  CUgraph graph = g_steal_pointer(&capture);
  graph->origin = NULL;
  if (demand(&call, !graph->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
             "an earlier error has invalidated the capture") &&
      demand(&call, all_lead_to(graph->nodes, hStream->end.node), CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
             "a side stream has not rejoined"))
    *phGraph = graph;
  else
    object_destroy(graph);
  return call.status;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
  return destroy_on_request(__func__, hGraph, &GRAPH);
}

// ---- Launch

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_sound_context(&call) && demand_no_capture(&call) && demand_object(&call, hGraph, &GRAPH) &&
      demand(&call, flags == 0, CUDA_ERROR_INVALID_VALUE, "the double takes no flags")) {
    *phGraphExec = object_create(&EXECUTABLE);
    (*phGraphExec)->nodes = g_array_ref(hGraph->nodes);
  }
  return call.status;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  return destroy_on_request(__func__, hGraphExec, &EXECUTABLE);
}

// The first node is a mark that all others follow, and all lead to the last. The caller releases the result.
static Step *queue_nodes(const GArray *nodes, Step *after, Step *also_after) {
  g_autoptr(GPtrArray) steps = g_ptr_array_new_full(nodes->len, g_rc_box_release);
  g_ptr_array_add(steps, queue_add(NULL, after, also_after));
  for (guint i = 1; i < nodes->len; i++) {
    Node node = g_array_index(nodes, Node, i);
    g_ptr_array_add(steps, queue_add(node.work, steps->pdata[node.after],
                                     node.also_after == NO_NODE ? NULL : steps->pdata[node.also_after]));
  }
  return g_ptr_array_steal_index(steps, steps->len - 1);
}

static int longest_path(const GArray *nodes) {
  g_autofree int *lengths = g_new0(int, nodes->len);
  for (guint i = 1; i < nodes->len; i++) {
    Node node = g_array_index(nodes, Node, i);
    int also_before = node.also_after == NO_NODE ? 0 : lengths[node.also_after];
    lengths[i] = MAX(lengths[node.after], also_before) + (node.work != NULL);
  }
  return lengths[nodes->len - 1];
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  g_auto(Call) call = call_begin(__func__);
  if (!demand_stream(&call, hStream) || !demand_no_capture(&call) ||
      !demand_object(&call, hGraphExec, &EXECUTABLE))
    return call.status;
  Step *end = queue_nodes(hGraphExec->nodes, hStream->end.step, hGraphExec->last_launch);
  g_clear_pointer(&hGraphExec->last_launch, g_rc_box_release);
  hGraphExec->last_launch = end;
  position_set(&hStream->end, (Position){.step = end});
  counts.graph_launches++;
  counts.graph_depth += longest_path(hGraphExec->nodes);
  return CUDA_SUCCESS;
}
