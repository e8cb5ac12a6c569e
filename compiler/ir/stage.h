// The schedule IR: a graph as a list of loop nests ("stages") over flat buffers.
#pragma once

#include "compiler/ir/affine.h"
#include "compiler/ir/program.h"
#include "compiler/ir/scalar.h"

typedef int32_t BufferId, RegionId, ExprId;
enum { NO_REGION = -1, NO_EXPR = -1, NO_VARIABLE = -1 };

typedef struct {
  int64_t size;
  const Node *node; // whose value it holds, for people to read; NULL if the scheduler made it up
  int variable;     // the graph variable that it is; NO_VARIABLE for a temporary
  int replaces;     // the variable whose new value it holds, while the old one is still needed
  bool varying;     // between runs, even if the host changes nothing but the inputs

  // Not 0 if the buffer is the samples of a batch one after another, each this long.
  int64_t sample_stride;
  // Each worker has its own copy, which holds one part of the batch.
  bool per_worker;

  bool recomputable; // making it again costs less than keeping it

  // It lives in the shared memory of a GPU's block, which holds that block's part of it.
  bool on_chip;

  // The memory plan. Times count concurrent phases, or the stages of a partitioned one if per_worker.
  int first_use, last_use;
  int64_t offset, worker_stride;
} Buffer;

// The elements of a buffer that hold one value. The pieces of a concatenation are regions within its own.
// Dependences are between regions, so that reading one piece waits for no other.
typedef struct {
  BufferId buffer;
  RegionId parent;
} Region;

typedef struct {
  RegionId region; // NO_REGION where the address is only a number
  Affine address;
  int64_t phase_stride;            // times the part of a partitioned phase
  int64_t part_stride[MAX_DIGITS]; // times each digit of the part of a chain
  // If row_count is not 0, a computed row, clamped, times row_stride is added too.
  int64_t row_count, row_stride;
} Access;

typedef enum {
  EXPR_CONSTANT,
  EXPR_LOAD,   // operand: the row, if the access has one
  EXPR_INDEX,  // the address, as a float
  EXPR_RANDOM, // operands: seed, step; the address is the stream << 32 plus the position
  EXPR_APPLY,
  EXPR_REDUCE, // over all the reduced loops
} ExprKind;

typedef struct {
  ExprKind kind;
  ScalarOp op;
  Combiner combiner;
  int operand_count;
  ExprId operands[MAX_SCALAR_OPERANDS];
  double constant;
  Access access;
  const Node *node; // that it computes, or NULL; for people to read, so equal expressions may differ in it
} Expr;

typedef enum {
  STORE_ASSIGN,
  STORE_SCATTER, // adds to a computed row, in the order of the reduced loops
  STORE_PARTIAL, // adds up the parts that a worker runs, in its own share of the buffer
} StoreMode;

typedef struct {
  StoreMode mode;
  Access access;
  ExprId value, row;
  int64_t worker_stride; // of a partial sum
  bool adds_turns;       // it combines the values of its chain's turns
} Store;

// Consecutive stages that all run on one part of the work, which needs nothing that another part computes.
// Their loops cover one part. On a GPU they are one kernel, whose blocks run one part each, or several in
// turn. On a CPU all the parts, or bands, run in turn.
typedef struct {
  Digits parts;
  int turn_digit;        // that counts the turns; NO_DIGIT if there is but one
  int64_t shared_floats; // the scratch space of its tiles, then its on-chip buffers
} Chain;

// For each point of the parallel loops: compute the reductions, which may use one another's results, and do
// the stores. A store whose address depends on the reduced loops is done at each of their points.
typedef struct {
  Loops loops;
  VECTOR(Expr) exprs; // operands come first
  VECTOR(Store) stores;
  // Its one reduction sums row load * column load, and runs as tiles. Some parallel loop moves only the
  // column load, and on a CPU moves it by one element.
  bool tiled;
  int phase;
  bool on_demand;     // it repeats earlier work, and should run no sooner than its readers need it
  const Chain *chain; // NULL if it runs on its own
  Origin origin;
} Stage;

typedef struct {
  PhaseKind kind;
  bool setup;
  int64_t parts;
} SchedulePhase;

typedef struct Schedule {
  Arena *arena;
  const Graph *graph;
  Target target;
  int64_t batch; // the first axis of the largest input; 1 if there is none
  VECTOR(Buffer) buffers;
  VECTOR(Region) regions;
  VECTOR(Stage) stages; // writers before readers
  VECTOR(SchedulePhase) phases;
  int64_t arena_floats;
} Schedule;

// A new temporary, and the region that is all of it.
RegionId schedule_add_buffer(Schedule *schedule, int64_t size, bool varying);

static inline Buffer *region_buffer(const Schedule *schedule, RegionId region) {
  return &schedule->buffers.items[schedule->regions.items[region].buffer];
}

static inline RegionId region_parent(const Schedule *schedule, RegionId region) {
  return schedule->regions.items[region].parent;
}

bool region_contains(const Schedule *schedule, RegionId outer, RegionId inner);

// Stably sorts the stages by phase, and drops those that store nothing.
void schedule_sort(Schedule *schedule);

// The end of the run of stages that have the phase of stage `first`.
int schedule_phase_end(const Schedule *schedule, int first);

// Likewise for its chain; a stage on its own is a run of one.
int schedule_chain_end(const Schedule *schedule, int first);

// Each of these gives the equal expression that the stage has, or adds it.
ExprId stage_intern(Arena *arena, Stage *stage, Expr expr);
ExprId stage_constant(Arena *arena, Stage *stage, double value);
ExprId stage_load(Arena *arena, Stage *stage, Access access);
ExprId stage_binary(Arena *arena, Stage *stage, ScalarOp op, ExprId a, ExprId b);
ExprId stage_reduce(Arena *arena, Stage *stage, Combiner combiner, ExprId value);

void stage_store(Arena *arena, Stage *stage, Access access, ExprId value);

Stage stage_copy(Arena *arena, const Stage *stage);

// The accesses of all expressions, then of all stores. An expression that has none gives an empty one.
static inline int stage_access_count(const Stage *stage) {
  return stage->exprs.count + stage->stores.count;
}

static inline Access *stage_access(const Stage *stage, int i) {
  return i < stage->exprs.count ? &stage->exprs.items[i].access
                                : &stage->stores.items[i - stage->exprs.count].access;
}

// The region that access i reads, or NO_REGION. A scatter reads what it adds to.
RegionId stage_reads(const Stage *stage, int i);

// Gives the new inner loop.
int stage_split(Stage *stage, Split split);

// Loop i becomes loop numbers[i] of `loops`; NO_LOOP drops a loop of one trip.
void stage_renumber(Stage *stage, const int *numbers, Loops loops);

// Drops the expressions that no store needs, and reduced loops that then have no purpose.
void stage_prune(Stage *stage);

// Drops loops of one trip, joins loops that every access walks as one, and orders the rest from the longest
// stride to the shortest, parallel before reduced. Equal work then gives equal kernels.
void stage_normalize(Stage *stage);

// The load that depends on the most trips, or NULL. Of equals it is the newest, whose writer the stage may
// join.
const Access *stage_main_load(const Stage *stage);

// The two loads of a tiled stage.
typedef struct {
  ExprId sum;
  const Access *row, *column;
  ScalarOp multiplication;

} Factors;

Factors stage_factors(const Stage *stage);

// When an expression can be computed.
typedef struct {
  Mask loops; // that it depends on
  int pass;   // the length of the longest chain of reductions that ends in it
} Dependence;

// One for each expression, for the caller to free with g_free.
Dependence *stage_dependences(const Stage *stage);

// How often the reduced loops are walked.
int stage_passes(const Stage *stage, const Dependence *dependences);

// Whether the reduced loops are walked again with the result of a reduction in hand.
bool stage_has_later_pass(const Stage *stage);

// Whether the store is done at each point of the reduced loops.
bool stage_stores_inside(const Stage *stage, const Store *store);

// The elements that an access reaches in one part; 0 if it reaches no memory.
int64_t access_floats(const Stage *stage, const Access *access);

// The work of a stage: of all its chain's parts, but of one part of a partitioned phase. Bytes count once
// each element that an access reaches, unless it is on chip; on a CPU, once in each band.
int64_t stage_flops(const Stage *stage);
int64_t stage_bytes(const Schedule *schedule, const Stage *stage);
