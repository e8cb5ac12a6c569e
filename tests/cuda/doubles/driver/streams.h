// Streams, which either queue their work or, during a capture, add it to a graph.
#pragma once

#include "tests/cuda/doubles/driver/context.h"
#include "tests/cuda/doubles/driver/queue.h"

enum { NO_NODE = -1 };

typedef struct {
  Work *work; // NULL for a mere mark
  int after, also_after;
} Node;

struct CUgraph_st {
  GArray *nodes;   // each after those that it depends on
  CUstream origin; // NULL once the capture has ended
  bool invalidated;
};

// Where a stream has got to: a step of the queue, and during a capture a node of the graph.
typedef struct {
  Step *step;
  CUgraph graph;
  int node;
} Position;

void position_set(Position *position, Position value);
bool position_is_captured(const Position *position);

struct CUstream_st {
  Position end;
};

// That the context is sound, and the stream is an explicit one that can take work.
bool demand_stream(Call *call, CUstream stream);
// Whatever allocates, loads or waits demands this; asking during a capture invalidates it.
bool demand_no_capture(Call *call);

void stream_add(CUstream stream, Work *work);
// Also counts a launch, unless the stream is being captured.
void stream_launch(CUstream stream, Work *work);

// Moves the position to a new node after it, and after another unless that is NO_NODE.
void capture_node(Position *position, Work *work, int also_after);
