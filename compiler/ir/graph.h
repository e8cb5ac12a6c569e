// The static graph: immutable, interned nodes in topological order, which compute new values for named
// variables. One run of a graph reads every variable's old value, then assigns the new ones together.
#pragma once

#include "compiler/ir/arena.h"
#include "compiler/ir/shape.h"

typedef struct Primitive Primitive;

typedef int32_t NodeId;
enum { NO_NODE = -1 };

// Every gradient is backward, whether `minimize` or `grad` asked for it.
typedef enum { FORWARD_PASS, BACKWARD_PASS, OPTIMISER_PASS, ORIGIN_PASSES } OriginPass;

const char *pass_name(OriginPass pass);

// Where a node came from. No kernel depends on it. Interning keeps the first origin, except that a node which
// several instances make in one pass gets the scope that they share.
typedef struct {
  const char *file; // NULL if the graph was not made from source
  int line;
  const char *scope;    // the dotted path of the instance that was running; NULL or "" outside any
  const char *function; // the outermost named one that was running within that instance, or NULL
  // The innermost call that the user wrote, if `file` is the library's; else NULL.
  const char *caller_file;
  int caller_line;
  OriginPass pass;
} Origin;

// Each of its strings, for whatever must copy them.
enum { ORIGIN_TEXTS = 4 };
const char **origin_text(Origin *origin, int index);

typedef struct {
  const Primitive *op;
  Shape shape;
  const NodeId *operands;
  int operand_count;
  const void *attributes; // a struct of the primitive's own, with no padding: it is compared as bytes
  size_t attribute_bytes;
  Origin origin;
  NodeId id;
} Node;

typedef enum {
  ROLE_INPUT,     // "input.NAME": written by the host before each run
  ROLE_PARAMETER, // "param.PATH": trained
  ROLE_STATE,     // "state.PATH.NAME", "clock.NAME", "data.NAME": kept between runs; zero until written
  ROLE_OUTPUT,    // "output.NAME", "grad.PATH": assigned, never read
} Role;

typedef struct {
  const char *name; // with its prefix
  Role role;
  Shape shape;
  NodeId node;    // its value before the run; NO_NODE for an output
  NodeId next;    // its value after the run; NO_NODE if it keeps the old one
  NodeId initial; // a parameter's value before training, which reads no parameter or input; else NO_NODE
  bool is_assigned_elsewhere; // by another graph, between any two runs of this one
} Variable;

// Whether it may change before every run, so that nothing is gained by preparing it once.
static inline bool variable_varies(const Variable *variable) {
  return variable->role == ROLE_INPUT || variable->next != NO_NODE || variable->is_assigned_elsewhere;
}

// Of the variables that are added up over the ranks of a cluster.
#define SUM_PREFIX "sum."

// A weight whose last axis is too short for a vector, as a convolution's is, lies in a device's memory with
// its first two axes innermost, and so do its optimiser's state and its gradient's sum. Every other variable
// is row-major.
bool is_shaped_like_taps(Shape shape);
bool is_stored_transposed(const char *name, Shape shape);

// Scalars that the runtime sets. They are variables, so that no kernel depends on their values.
#define CLOCK_STEP "clock.step"   // finished steps of this stage; a training step adds one
#define CLOCK_STEPS "clock.steps" // the length of the stage
#define CLOCK_SEED "clock.seed"
enum { CLOCK_LIMIT = 1 << 24 }; // float32 counts exactly up to here

// A loop that runs before the graph's own assignments. Its variables get their starting values, then their
// next ones `trips` times; later loops and the graph read what is left in them. Each part is compiled as a
// graph of its own: see compile_loop_part.
typedef struct {
  int variable;
  NodeId start, next;
} Carried;

typedef struct {
  int64_t trips;
  VECTOR(Carried) carried;
} Repetition;

typedef struct {
  Arena *arena;
  VECTOR(Node *) nodes; // by address, so that growing leaves no copies of them behind
  VECTOR(Variable) variables;
  VECTOR(Repetition) loops;
  Origin origin; // given to new nodes; set it through graph_set_origin
  GHashTable *interned, *variable_numbers;
  GStringChunk *strings;
} Graph;

Graph *graph_create(void);
void graph_destroy(Graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_destroy)

// Copies the origin's strings.
void graph_set_origin(Graph *graph, Origin origin);

// The node with this primitive, operands and attributes, which are copied if it is new. The primitive's
// rule gives the shape. Build nodes through ops/ops.h rather than here.
NodeId graph_intern(Graph *graph, const Primitive *op, const NodeId *operands, int operand_count,
                    const void *attributes, size_t attribute_bytes);

// The same node if the graph has it; else NO_NODE.
NodeId graph_find(const Graph *graph, const Primitive *op, const NodeId *operands, int operand_count,
                  const void *attributes, size_t attribute_bytes);

// The pointer stays valid as the graph grows.
static inline const Node *graph_node(const Graph *graph, NodeId id) {
  return graph->nodes.items[id];
}

static inline Shape graph_shape(const Graph *graph, NodeId id) {
  return graph->nodes.items[id]->shape;
}

// Adds a variable that has no nodes yet. The name is copied and must be new.
int graph_declare(Graph *graph, const char *name, Role role, Shape shape);

// The variable called `name`, or NULL. The pointer is good until the next variable is declared.
Variable *graph_variable(const Graph *graph, const char *name);

// The name is copied and must be new.
void graph_rename(Graph *graph, Variable *variable, const char *name);

// The variable whose old value this node is, or NULL.
const Variable *graph_node_variable(const Graph *graph, NodeId id);

// Declares an output.
void graph_output(Graph *graph, const char *name, NodeId value);

// For each node, how many operands of live nodes and how many assignments name it; 0 means dead.
int *graph_count_uses(const Graph *graph, Arena *arena);

// The same for other roots, which the caller has already counted in `uses`.
void graph_spread_uses(const Graph *graph, int *uses);

// For each node, whether it depends on a variable that varies. The rest is the same in every run.
bool *graph_find_varying(const Graph *graph, Arena *arena);
