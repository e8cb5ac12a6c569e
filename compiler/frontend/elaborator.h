// The elaborator runs a .nsm file at compile time by walking its syntax tree. Numbers, lists, loops and
// calls are gone when it has finished; each operation on tensors has left a node in the graph.
//
// All its memory is in one arena, so a user's mistake can leave from any depth through `fail`, which is a
// longjmp. Code that may fail therefore holds nothing that needs freeing.
#pragma once

#include "compiler/frontend/module.h"
#include "compiler/frontend/value.h"
#include "compiler/ir/diagnostic.h"
#include "ops/ops.h"

#include <setjmp.h>

struct Module {
  Units units;
  json_t *constants; // the main file's, by name: those that are plain data, once they have been evaluated
  json_t *defines;   // the text of each override, by name
  json_t *requests;  // keeps the arguments of every Request alive
  const Syntax *data_declaration; // or NULL
  Request data;
  VECTOR(const Syntax *) stages;
  int model_count;
  GHashTable *parameter_shapes; // from a name to its Shape, in the stages and the prediction built so far
  Arena *summary_arena;         // that of the latest elaborator to finish a graph
  const BlockSummary *summaries;
  int summary_count;
};

typedef struct {
  const char *name;
  Value value;
  const char *state;    // the variable that `:=` assigns, or NULL
  const char *argument; // the argument whose annotation bound this size, or NULL
} Binding;

typedef enum {
  SCOPE_FILE, // holds no bindings: a file's declarations are evaluated on demand
  SCOPE_FUNCTION,
  SCOPE_BLOCK,
  SCOPE_METHOD,
  SCOPE_STAGE,
} ScopeKind;

struct Scope {
  ScopeKind kind;
  Scope *parent;
  const Unit *unit;
  Instance *instance; // of the block in whose text this scope lies, or NULL
  VECTOR(Binding) bindings;
};

// One call in progress.
typedef struct Frame Frame;
struct Frame {
  const Frame *caller;
  Location site;
  const char *callee;
  const char *path; // of the instance that is called, or NULL
};

// What a path stands for. A method that makes an instance makes it anew at each call, always in one place.
typedef struct Place Place;
struct Place {
  Place *parent;
  const Syntax *site; // the statement that gave the name
  const Syntax *block;
  BlockSummary summary;
  bool listed;
};

struct Instance {
  const Syntax *block;
  Scope *scope;          // the arguments, and the members once the body has run
  bool built;            // whether the body has begun to run
  const Frame *creation; // the call that made it
  // These three are set when it is first stored.
  Instance *owner;  // NULL for a model
  const char *name; // within the owner
  const Syntax *site;
  Place *place; // NULL until it and all its owners have names
};

// What belongs to the code that is running, and not to a declaration that it happens to need first.
typedef struct {
  Place *place;            // of the innermost named instance that is being called, or NULL
  const char *initialised; // the parameter whose initial value is being computed, or NULL
  int initial_draws;       // the random tensors drawn for it so far
  int64_t interval;        // the steps that count as one inside `at_intervals`; else 0
  const Tensor *trip;      // the counter of the `iterate` whose function this is, or NULL
} Context;

struct Elaborator {
  Module *module;
  const DataFacts *facts;
  Arena *arena;
  Graph *graph;

  Location location; // of the operation in progress
  const Frame *frame;
  Context context;
  int depth;
  int64_t effort;

  GHashTable *globals;    // from a declaration to its Value, or to NULL while it is being evaluated
  GHashTable *places;     // from a path to its Place
  GHashTable *claims;     // the names that each scope has given out
  GHashTable *parameters; // from a variable's name to its declaration
  GHashTable *visited;    // scratch for walks over the graph
  VECTOR(Place *) called; // in the order of first calls
  NodeId counted_nodes;   // the nodes before this one are in the summaries
  int32_t random_streams;
  TrainingStage *stage;  // NULL outside `train`
  VECTOR(NodeId) losses; // of the stage so far, each once
  const Tensor *present; // of data with dropouts: the points that all the fields at hand have
  bool mask_read;        // whether the program has asked for case.mask
  bool predicting;       // whether this is a graph that runs from a model file
  int64_t batch;         // of the stage or the prediction

  jmp_buf escape;
  GError **error;
};

typedef struct {
  const char *name; // NULL if it is positional
  Value value;
  Location location;
} CallArgument;

typedef VECTOR(CallArgument) Arguments;

enum { MAX_BUILTIN_FORMALS = 6 };

typedef struct {
  const Builtin *builtin;
  Value given[MAX_BUILTIN_FORMALS]; // none where omitted
  Arguments rest;
} BuiltinCall;

// Which arguments a callee takes besides its formal ones.
typedef enum { REST_NONE, REST_POSITIONAL, REST_NAMED } RestKind;

struct Builtin {
  const char *name;
  Value (*run)(Elaborator *self, const BuiltinCall *call);
  int required;
  const char *formals[MAX_BUILTIN_FORMALS];
  RestKind rest;
  ScalarOp scalar; // of a pointwise function
};

// ---- elaborator.c

typedef void Task(Elaborator *self, void *request);

// Runs `task` with a new elaborator, and gives the graph that it built; or NULL and a diagnostic.
Graph *elaborate(Module *module, const DataFacts *facts, Task *task, void *request, GError **error);

// Reports a mistake at self->location, or at a node, with the chain of calls that led there.
_Noreturn void fail(Elaborator *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
_Noreturn void fail_at(Elaborator *self, Location location, const char *format, ...) G_GNUC_PRINTF(3, 4);

// Charges work to a budget, so that no program hangs the compiler or exhausts its memory.
void spend(Elaborator *self, int64_t effort);
// For making or reading a text, and for comparing a name with so many others.
void spend_on_text(Elaborator *self, const char *text);
void spend_on_search(Elaborator *self, int64_t names);

// These bracket every recursive step, so that no program overflows the stack.
void descend(Elaborator *self, Location location);
void ascend(Elaborator *self);

// Begins a call at self->location.
void push_frame(Elaborator *self, const char *callee, const char *path);
void pop_frame(Elaborator *self);

// Says where the operation that comes next is written, for its errors and for the origin of its nodes.
void begin_operation(Elaborator *self, Location location);

// ---- names.c and unbound_names.c

Scope *file_scope(Elaborator *self, const Unit *unit);
Scope *nested_scope(Elaborator *self, Scope *parent, ScopeKind kind);

// The pointers are good until the next name is bound.
Binding *bind_name(Elaborator *self, Scope *scope, const char *name, Value value);
Binding *own_binding(Elaborator *self, const Scope *scope, const char *name);
Binding *visible_binding(Elaborator *self, const Scope *scope, const char *name);

Value look_up(Elaborator *self, const Scope *scope, const char *name);
// Whether the file, one of its imports or the core declares the name.
bool is_declared(Elaborator *self, const Unit *unit, const char *name);
// The module that `name.member` refers to, or NULL if the name means something else.
const Unit *look_up_module(Elaborator *self, const Scope *scope, const char *name);
Value module_member(Elaborator *self, const Unit *unit, const char *name);
Value declared_value(Elaborator *self, const Unit *unit, const Syntax *declaration);

// These fail where look_up and module_member would, and evaluate nothing.
void expect_known_name(Elaborator *self, const Scope *scope, const char *name);
const Syntax *expect_declaration(Elaborator *self, const Unit *unit, const char *name);

// A task that fails at the first name, in any file, that no run could bind.
void reject_unbound_names(Elaborator *self, void *unused);

// ---- constants.c

Value evaluate_constant(Elaborator *self, Scope *scope, const Syntax *declaration);

// Keeps the arguments of a call that the runtime gives meaning to.
Request make_request(Elaborator *self, Scope *scope, const Syntax *call, const char *function);

// ---- expressions.c, operators.c, subscripts.c and statements.c

Value evaluate(Elaborator *self, Scope *scope, const Syntax *node);
Value apply_operator(Elaborator *self, SyntaxKind kind, Value left, Value right);
Value evaluate_index(Elaborator *self, Scope *scope, const Syntax *node);

// Binds one name to the value, or several to the items of a list.
void bind_names(Elaborator *self, Scope *scope, const Syntax *names, Value value);

// Runs statements, and gives what they return, or none; or evaluates an expression.
Value run_body(Elaborator *self, Scope *scope, const Syntax *body);

// ---- calls.c and annotations.c

const char *definition_name(const Syntax *definition);
const Syntax *definition_formals(const Syntax *definition);
Arguments evaluate_arguments(Elaborator *self, Scope *scope, const Syntax *group);

// The call is at self->location.
Value call_value(Elaborator *self, Value callee, Arguments arguments);
Value call_with(Elaborator *self, Value callee, const Value *values, int count);

// No line of the program makes this call, so it does not appear in the chain of calls.
Value call_entry_point(Elaborator *self, const Syntax *declaration, Arguments arguments);

// Sorts arguments into the formals of something that is written in C.
BuiltinCall match_builtin(Elaborator *self, const Builtin *builtin, Arguments arguments);

// The name in the entry `name` or `...name` of an annotation, or NULL.
const char *annotation_entry_name(const Syntax *entry);

// Checks the argument that `formal` has bound in `scope`, names its axes and binds the sizes that are new.
void apply_annotation(Elaborator *self, Scope *scope, const Syntax *formal);

// ---- instances.c and summaries.c

// Gives names to the instances in `value` that have none, as members of the scope's instance or as models.
void name_instances(Elaborator *self, const Scope *scope, const char *name, Value value, const Syntax *site);

// False if this scope has already given out the name.
bool claim_name(Elaborator *self, const Scope *scope, const char *name);

// Runs the block's body, unless it has run.
void build_instance(Elaborator *self, Instance *instance);
Place *instance_place(Elaborator *self, Instance *instance);
Value instance_member(Elaborator *self, Instance *instance, const char *name);

// Leaves out the dot if either part is empty.
const char *join_path(Elaborator *self, const char *path, const char *name);

// Makes `place` the running one, having credited the nodes so far to the one before.
void switch_place(Elaborator *self, Place *place);
void summarize_entry(Elaborator *self, Place *place, Arguments arguments);
void summarize_result(Elaborator *self, Place *place, Value result);
void summarize_parameter(Place *place, Shape shape);

// ---- variables.c

// The variable whose old value is this node, or NULL.
const Variable *variable_at(Elaborator *self, NodeId node);
void declare_parameter(Elaborator *self, Scope *scope, const Syntax *node);
void declare_state(Elaborator *self, Scope *scope, const Syntax *node);
void update_state(Elaborator *self, Scope *scope, const Syntax *node);
// Fails in the prediction, which would read zeros for it.
void expect_training_value(Elaborator *self, const char *what);
// In the intervals of the running code.
NodeId read_clock(Elaborator *self, const char *name);
void advance_clock(Elaborator *self);
NodeId draw_random(Elaborator *self, Shape shape);

// `differentiate`, within the limits.
void take_gradients(Elaborator *self, NodeId output, const NodeId *inputs, int count, NodeId *gradients);

// The graph's parameters so far, and the gradient of `loss` for each: NO_NODE where it has none.
typedef struct {
  int count;
  const char **names;
  NodeId *nodes, *gradients;
} ParameterGradients;

ParameterGradients differentiate_parameters(Elaborator *self, NodeId loss);

// ---- data.c

const DataFacts *data_facts(Elaborator *self);
Value data_member(Elaborator *self, Value data, const char *name);
Value case_member(Elaborator *self, const char *name);

typedef enum { STATE_FIELD, STATE_LATENT } StateKind;

// [batch, frames, ...state]; with no second axis if `frames` is 0.
Axes state_axes(Elaborator *self, StateKind kind, int64_t frames);
Value input_states(Elaborator *self, const char *name, StateKind kind, int64_t frames);
Value input_vector(Elaborator *self, const char *name, int64_t size, const char *axis);

// On scattered points, a graph that has not asked for these would be wrong in silence.
void expect_points_read(Elaborator *self, const char *reader);
// Of the trajectory, whatever the fields at hand lack.
Value mask_of_points(Elaborator *self);
void expect_mask_read(Elaborator *self, const char *reader);

// ---- entry.c, prediction.c, sampling.c, training.c and builtins/table.c

const Syntax *entry_declaration(const Module *module, const char *name);
void check_entry_points(Elaborator *self);

// None if no sampler has this name.
Value sampler_named(const char *name, bool encoded);
void expect_stage(Elaborator *self, const Scope *scope, const char *keyword);
void execute_sample(Elaborator *self, Scope *scope, const Syntax *node);
void execute_minimize(Elaborator *self, Scope *scope, const Syntax *node);

// Ends with an entry whose name is NULL.
extern const Builtin BUILTINS[];
