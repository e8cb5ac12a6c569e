// Turns each stored node into a stage, in the graph's order.
//
// A stage is drafted by pushing its index down through views and pointwise nodes until it meets stored ones.
// A reshape may not be affine in the stage's loops: then a loop is split, or failing that the reshape is
// stored, and the draft starts again.
#include "compiler/ir/primitive.h"
#include "compiler/schedule/layout.h"
#include "compiler/schedule/passes.h"
#include "compiler/schedule/samples.h"
#include "compiler/schedule/storage.h"

typedef struct {
  RegionId region; // NO_REGION until the node is stored
  int64_t offset, stride[MAX_RANK];
} Location;

typedef struct {
  Schedule *schedule;
  const Graph *graph;
  const Storage *storage;
  Location *locations;
  const int *assigned; // for each node, a variable whose new value it is stored as; or NO_VARIABLE

  Arena *scratch; // for drafts; emptied after each node
} Builder;

typedef struct {
  Nest nest;
  Stage stage;
  ExprId values[2]; // of the nest's operands
  NodeId stuck;     // the reshape that was not affine
  Split wanted;
  int column_loop; // of a tiled product
} Draft;

static Access access_at(const Location *location, int rank, const Affine *index) {
  Access access = {.region = location->region, .address = {.offset = location->offset}};
  for (int axis = 0; axis < rank; axis++)
    access.address = affine_add(access.address, location->stride[axis], &index[axis]);
  return access;
}

static Location allocate(Builder *builder, Shape shape, Layout layout, bool varying) {
  Location location = {0};
  location.region =
      schedule_add_buffer(builder->schedule, layout_strides(layout, shape, location.stride), varying);
  return location;
}

static Location locate(Builder *builder, NodeId id, Layout layout);

static Location locate_slot(Builder *builder, NodeId join, int operand, Layout layout) {
  const Node *node = graph_node(builder->graph, join);
  Slot slot = node->op->slot(builder->graph, node, operand);
  Location location = locate(builder, join, layout);
  location.offset += slot.start * location.stride[slot.axis];
  return location;
}

// The first piece to be stored decides the order of a join's axes.
static Location locate(Builder *builder, NodeId id, Layout layout) {
  Storage storage = builder->storage[id];
  Location *location = &builder->locations[id];
  if (storage.home == NO_NODE && location->region == NO_REGION) {
    *location = allocate(builder, graph_shape(builder->graph, id), layout, storage.varying);
    region_buffer(builder->schedule, location->region)->node = graph_node(builder->graph, id);
  } else if (location->region == NO_REGION) {
    Schedule *schedule = builder->schedule;
    *location = locate_slot(builder, storage.home, storage.home_operand, layout);
    g_assert(location->region >= 0 && location->region < schedule->regions.count);
    Region piece = {schedule->regions.items[location->region].buffer, location->region};
    location->region = VECTOR_PUSH(schedule->arena, schedule->regions, piece);
  }
  return *location;
}

// ---- Drafting

static ExprId element(Builder *builder, Draft *draft, NodeId id, const Affine *index);

// Fills in the expression's operands from those of the node, which broadcast, and adds it.
static ExprId apply_to_operands(Builder *builder, Draft *draft, const Node *node, const Affine *index,
                                Expr expr) {
  expr.node = node;
  expr.operand_count = node->operand_count;
  for (int i = 0; i < node->operand_count; i++) {
    Affine source[MAX_RANK];
    affine_broadcast(node->shape, graph_shape(builder->graph, node->operands[i]), index, source);
    bool repeated = i > 0 && node->operands[i] == node->operands[i - 1];
    expr.operands[i] = repeated ? expr.operands[i - 1] : element(builder, draft, node->operands[i], source);
    if (expr.operands[i] == NO_EXPR)
      return NO_EXPR;
  }
  return stage_intern(builder->scratch, &draft->stage, expr);
}

static ExprId view_element(Builder *builder, Draft *draft, NodeId id, const Affine *index) {
  const Node *node = graph_node(builder->graph, id);
  Affine source[MAX_RANK];
  if (node->op->source_index(node, graph_shape(builder->graph, node->operands[0]), &draft->nest.loops, index,
                             source, &draft->wanted))
    return element(builder, draft, node->operands[0], source);
  draft->stuck = id;
  return NO_EXPR;
}

// The access to `index` of a table, but with a computed row in place of the first axis.
static Access row_access(const Location *table, Shape shape, const Affine *index) {
  Location first_row = *table;
  first_row.stride[0] = 0;
  Access access = access_at(&first_row, shape.rank, index);
  access.row_count = shape.size[0];
  access.row_stride = table->stride[0];
  return access;
}

static ExprId gathered_element(Builder *builder, Draft *draft, const Node *node, const Affine *index) {
  NodeId table = node->operands[0];
  Expr load = {EXPR_LOAD, .operand_count = 1, .operands = {element(builder, draft, node->operands[1], index)},
               .access = row_access(&builder->locations[table], graph_shape(builder->graph, table), index)};
  return load.operands[0] == NO_EXPR ? NO_EXPR : stage_intern(builder->scratch, &draft->stage, load);
}

static ExprId element(Builder *builder, Draft *draft, NodeId id, const Affine *index) {
  const Node *node = graph_node(builder->graph, id);
  if (builder->locations[id].region != NO_REGION)
    return stage_load(builder->scratch, &draft->stage,
                      access_at(&builder->locations[id], node->shape.rank, index));
  switch (node->op->form) {
  case FORM_CONSTANT:
    return stage_constant(builder->scratch, &draft->stage, *(const double *)node->attributes);
  case FORM_IOTA:
    return stage_intern(builder->scratch, &draft->stage, (Expr){EXPR_INDEX, .access = {.address = index[0]}});
  case FORM_RANDOM: {
    Expr random = {EXPR_RANDOM, .access = {.address = affine_ravel(node->shape, index)}};
    random.access.address.offset += *(const int64_t *)node->attributes * ((int64_t)1 << 32);
    return apply_to_operands(builder, draft, node, index, random);
  }
  case FORM_POINTWISE:
    return apply_to_operands(builder, draft, node, index,
                             (Expr){EXPR_APPLY, .op = *(const ScalarOp *)node->attributes});
  case FORM_VIEW:
    return view_element(builder, draft, id, index);
  case FORM_GATHER:
    return gathered_element(builder, draft, node, index);
  case FORM_VARIABLE:
  case FORM_JOIN:
  case FORM_NEST:
  case FORM_SCATTER:
    break;
  }
  g_assert_not_reached();
}

static void split_nest(Nest *nest, Split split) {
  int inner = loops_split(&nest->loops, split);
  for (int axis = 0; axis < MAX_RANK; axis++) {
    affine_split(&nest->result[axis], split, inner);
    affine_split(&nest->operand[0][axis], split, inner);
    affine_split(&nest->operand[1][axis], split, inner);
  }
}

static void store_reshape(Builder *builder, NodeId id);

// Fills in the stage and the values of a draft whose nest is set.
static void complete_draft(Builder *builder, Draft *draft, const NodeId *operands, int count, Origin origin) {
  for (int i = 0; i < count;) {
    if (i == 0)
      draft->stage = (Stage){.loops = draft->nest.loops, .origin = origin};
    draft->values[i] = element(builder, draft, operands[i], draft->nest.operand[i]);
    if (draft->values[i++] != NO_EXPR)
      continue;
    if (draft->wanted.loop != NO_LOOP)
      split_nest(&draft->nest, draft->wanted);
    else
      store_reshape(builder, draft->stuck);
    i = 0;
  }
}

static Nest nest_over(Shape shape) {
  Nest nest = {.loops = {.count = shape.rank}};
  for (int axis = 0; axis < shape.rank; axis++) {
    nest.loops.extent[axis] = shape.size[axis];
    nest.result[axis] = nest.operand[0][axis] = nest.operand[1][axis] = affine_counter(axis);
  }
  return nest;
}

// A draft that computes each element of a node.
static Draft *draft_elements(Builder *builder, NodeId id) {
  const Node *node = graph_node(builder->graph, id);
  Draft *draft = ARENA_NEW(builder->scratch, Draft, 1);
  draft->nest = nest_over(node->shape);
  complete_draft(builder, draft, &id, 1, node->origin);
  return draft;
}

static Layout layout_for(const Builder *builder, const Draft *draft, NodeId id) {
  return choose_layout(builder->schedule, &draft->stage, graph_shape(builder->graph, id), draft->nest.result,
                       draft->column_loop);
}

// ---- Storing

static void commit(Builder *builder, Stage *stage, Store store) {
  Schedule *schedule = builder->schedule;
  VECTOR_PUSH(builder->scratch, stage->stores, store);
  mark_samples(schedule, stage);
  VECTOR_PUSH(schedule->arena, schedule->stages, stage_copy(schedule->arena, stage));
}

static void commit_at(Builder *builder, Draft *draft, Location location) {
  Access access = access_at(&location, MAX_RANK, draft->nest.result);
  commit(builder, &draft->stage, (Store){STORE_ASSIGN, access, draft->values[0], .row = NO_EXPR});
}

// In row-major order, a reshape is its operand's elements at the same positions.
static void store_reshape(Builder *builder, NodeId id) {
  const Node *node = graph_node(builder->graph, id);
  Draft *draft = draft_elements(builder, node->operands[0]);
  Access access = {.region = locate(builder, id, row_major_layout()).region,
                   .address =
                       affine_ravel(graph_shape(builder->graph, node->operands[0]), draft->nest.result)};
  commit(builder, &draft->stage, (Store){STORE_ASSIGN, access, draft->values[0], .row = NO_EXPR});
}

// Once, or if `apart` is not 0, also that much further on.
static void store_zeros(Builder *builder, Location location, Shape shape, int64_t apart, Origin origin) {
  if (shape_count(shape) == 0)
    return;
  Nest nest = nest_over(shape);
  Stage stage = {.loops = nest.loops, .origin = origin};
  Access access = access_at(&location, shape.rank, nest.result);
  access.address.step[stage.loops.count] = apart;
  stage.loops.extent[stage.loops.count++] = apart ? 2 : 1;
  commit(builder, &stage,
         (Store){STORE_ASSIGN, access, stage_constant(builder->scratch, &stage, 0), .row = NO_EXPR});
}

static void store_join(Builder *builder, NodeId id) {
  const Graph *graph = builder->graph;
  const Node *node = graph_node(graph, id);
  for (int i = 0; i < node->operand_count; i++) {
    NodeId piece = node->operands[i];
    if (builder->storage[piece].home != id || builder->storage[piece].home_operand != i) {
      Draft *draft = draft_elements(builder, piece);
      commit_at(builder, draft, locate_slot(builder, id, i, layout_for(builder, draft, piece)));
    }
  }
  int last = node->operand_count - 1;
  Slot first_slot = node->op->slot(graph, node, 0), last_slot = node->op->slot(graph, node, last);
  int axis = first_slot.axis;
  int64_t end = last_slot.start + graph_shape(graph, node->operands[last]).size[axis];
  Location location = builder->locations[id];
  Shape margin = node->shape;
  margin.size[axis] = first_slot.start;
  bool equal = first_slot.start == node->shape.size[axis] - end;
  store_zeros(builder, location, margin, equal ? end * location.stride[axis] : 0, node->origin);
  location.offset += end * location.stride[axis];
  margin.size[axis] = equal ? 0 : node->shape.size[axis] - end;
  store_zeros(builder, location, margin, 0, node->origin);
}

static void store_nest(Builder *builder, NodeId id) {
  const Node *node = graph_node(builder->graph, id);
  Draft *draft = ARENA_NEW(builder->scratch, Draft, 1);
  Stage *stage = &draft->stage;
  node->op->nest(builder->graph, node, &draft->nest);
  complete_draft(builder, draft, node->operands, node->operand_count, node->origin);

  ExprId term = draft->values[0];
  if (node->operand_count == 2)
    term = stage_binary(builder->scratch, stage, draft->nest.multiplication, term, draft->values[1]);
  draft->values[0] = stage_reduce(builder->scratch, stage, draft->nest.combiner, term);
  if (node->operand_count == 2 && draft->values[0] != term) {
    draft->column_loop =
        plan_product(builder->schedule, builder->scratch, stage, node->shape, draft->nest.result);
    draft->values[0] = stage_factors(stage).sum;
  }
  stage->exprs.items[draft->values[0]].node = node;
  commit_at(builder, draft, locate(builder, id, layout_for(builder, draft, id)));
}

static void store_scatter(Builder *builder, NodeId id) {
  const Node *node = graph_node(builder->graph, id);
  Location location = locate(builder, id, row_major_layout());
  store_zeros(builder, location, node->shape, 0, node->origin);

  Draft *draft = ARENA_NEW(builder->scratch, Draft, 1);
  draft->nest = nest_over(graph_shape(builder->graph, node->operands[0]));
  draft->nest.loops.reduced = mask_of(0);
  complete_draft(builder, draft, node->operands, 2, node->origin);
  Access access = row_access(&location, node->shape, draft->nest.result);
  commit(builder, &draft->stage, (Store){STORE_SCATTER, access, draft->values[0], .row = draft->values[1]});
}

static Location locate_variable(Builder *builder, int number) {
  const Variable *variable = &builder->graph->variables.items[number];
  bool is_input = variable->role == ROLE_INPUT;
  Location location =
      allocate(builder, variable->shape, variable_layout(variable), variable_varies(variable));
  Buffer *buffer = region_buffer(builder->schedule, location.region);
  buffer->variable = number;
  int64_t batch = builder->schedule->batch;
  if (is_input && batch > 1 && variable->shape.rank > 0 && variable->shape.size[0] == batch)
    buffer->sample_stride = buffer->size / batch;
  return location;
}

static bool is_read(const Builder *builder, const Variable *variable) {
  return variable->node != NO_NODE && builder->storage[variable->node].readers;
}

static Location locate_new_value(Builder *builder, int number) {
  Location location = locate_variable(builder, number);
  if (is_read(builder, &builder->graph->variables.items[number])) {
    Buffer *buffer = region_buffer(builder->schedule, location.region);
    buffer->variable = NO_VARIABLE;
    buffer->replaces = number;
  }
  return location;
}

static void store_node(Builder *builder, NodeId id) {
  const Node *node = graph_node(builder->graph, id);
  if (node->op->form == FORM_VARIABLE) {
    builder->locations[id] = locate_variable(builder, *(const int32_t *)node->attributes);
  } else if (node->op->form == FORM_JOIN) {
    store_join(builder, id);
  } else if (node->op->form == FORM_NEST) {
    store_nest(builder, id);
  } else if (node->op->form == FORM_SCATTER) {
    store_scatter(builder, id);
  } else if (builder->storage[id].stored) {
    Draft *draft = draft_elements(builder, id);
    if (builder->locations[id].region != NO_REGION) // drafting a reshape may have stored it
      return;
    if (builder->assigned[id] != NO_VARIABLE)
      builder->locations[id] = locate_new_value(builder, builder->assigned[id]);
    commit_at(builder, draft, locate(builder, id, layout_for(builder, draft, id)));
  }
}

// An optimiser's new state is wanted for the weight's update too, and needs no buffer of its own for that.
static const int *find_assigned(const Builder *builder, Arena *arena) {
  const Graph *graph = builder->graph;
  int *assigned = ARENA_NEW(arena, int, graph->nodes.count);
  for (NodeId id = 0; id < graph->nodes.count; id++)
    assigned[id] = NO_VARIABLE;
  for (int number = 0; number < graph->variables.count; number++) {
    const Variable *variable = &graph->variables.items[number];
    Storage storage = variable->next == NO_NODE ? (Storage){0} : builder->storage[variable->next];
    if (storage.stored && storage.varying && storage.home == NO_NODE && is_read(builder, variable) &&
        graph_node(graph, variable->next)->op->form == FORM_POINTWISE)
      assigned[variable->next] = number;
  }
  return assigned;
}

static int64_t batch_of(const Graph *graph) {
  Shape largest = SHAPE(1);
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    if (variable->role == ROLE_INPUT && shape_count(variable->shape) > shape_count(largest))
      largest = variable->shape;
  }
  return largest.size[0];
}

Schedule *build_stages(const Graph *graph, const CompileOptions *options, Arena *arena) {
  g_autoptr(Arena) tables = arena_create();
  g_autoptr(Arena) scratch = arena_create();
  Schedule *schedule = ARENA_NEW(arena, Schedule, 1);
  *schedule = (Schedule){.arena = arena, .graph = graph, .target = options->target, .batch = batch_of(graph)};
  Builder builder = {schedule, graph, plan_storage(graph, options, tables),
                     ARENA_NEW(tables, Location, graph->nodes.count), .scratch = scratch};
  builder.assigned = find_assigned(&builder, tables);
  for (NodeId id = 0; id < graph->nodes.count; id++)
    builder.locations[id].region = NO_REGION;

  for (NodeId id = 0; id < graph->nodes.count; id++) {
    if (builder.storage[id].readers)
      store_node(&builder, id);
    arena_empty(scratch);
  }
  for (int number = 0; number < graph->variables.count; number++) {
    NodeId next = graph->variables.items[number].next;
    if (next != NO_NODE && builder.assigned[next] != number) {
      Draft *draft = draft_elements(&builder, next);
      commit_at(&builder, draft, locate_new_value(&builder, number));
    }
    arena_empty(scratch);
  }
  return schedule;
}
