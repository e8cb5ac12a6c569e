#include "runtime/cluster/joint.h"

#include "runtime/cluster/adder.h"
#include "runtime/device/executable.h"
#include "runtime/device/program_cache.h"
#include "runtime/device/tensor.h"

#include <inttypes.h>

// Only the last bucket's journey is not hidden behind the backward pass, but each costs a latency.
enum { WANTED_BUCKETS = 4, LEAST_BUCKET_FLOATS = 1 << 16, MOST_BUCKET_FLOATS = 1 << 22 };

// Sums that lie side by side, and travel as one.
typedef struct {
  int first, end; // of the graph's variables
  int64_t floats;
  DeviceMemory memory;
  int leg; // after which it is complete
} Bucket;

typedef struct {
  Executable *executable;
  VECTOR(Bucket) buckets;
  VECTOR(int) leg_ends;
} Round;

struct Joint {
  Arena *arena;
  Engine *engine;
  BatchShare share;
  GPtrArray *graphs; // NULL with no cluster
  VECTOR(Round) rounds;
  Adder *adder;
  const Graph *graph;
  Executable *executable;
};

bool joint_check(const Cluster *cluster, const Graph *graph, int64_t batch, GError **error) {
  if (cluster && batch < cluster->ranks)
    return fail_with(error, "%d ranks cannot divide a batch of %" PRId64 "; raise it, or start fewer",
                     cluster->ranks, batch);
  return !cluster || graph->loops.count == 0 ||
         fail_with(error, "ranks cannot divide a step that uses `iterate`; use `for`, or one rank");
}

// ---- Buckets

static int64_t room_for(const Variable *variable) {
  return variable->next == NO_NODE ? 0
                                   : round_up(shape_count(variable->shape), BUFFER_ALIGNMENT / sizeof(float));
}

// In the order of the backward pass. Ranks may schedule it differently, so the graph alone decides.
static void fill_buckets(Joint *joint, Round *round, const Graph *graph) {
  int64_t total = 0;
  for (int i = 0; i < graph->variables.count; i++)
    total += room_for(&graph->variables.items[i]);
  int64_t capacity = CLAMP(total / WANTED_BUCKETS, LEAST_BUCKET_FLOATS, MOST_BUCKET_FLOATS);
  Bucket bucket = {0};
  for (int i = 0; i < graph->variables.count; i++) {
    bucket.floats += room_for(&graph->variables.items[i]);
    bucket.end = i + 1;
    if (bucket.floats >= capacity || (bucket.floats > 0 && bucket.end == graph->variables.count)) {
      VECTOR_PUSH(joint->arena, round->buckets, bucket);
      bucket = (Bucket){.first = i + 1};
    }
  }
}

static bool place_bucket(Joint *joint, Cluster *cluster, Bucket *bucket, const Graph *graph, GError **error) {
  g_autofree char *name = g_strdup_printf(SUM_PREFIX "bucket.%d.%d", joint->rounds.count, bucket->first);
  Tensor *host = engine_hold(joint->engine, name, SHAPE(bucket->floats), error);
  if (!host)
    return false;
  bucket->memory = host->memory;
  int64_t offset = 0;
  for (int i = bucket->first; i < bucket->end; offset += room_for(&graph->variables.items[i++]))
    if (graph->variables.items[i].next != NO_NODE)
      engine_add_view(joint->engine, graph->variables.items[i].name, graph->variables.items[i].shape, host,
                      offset);
  tensor_let_go(host);
  return joint->adder || (joint->adder = adder_create(host->device, cluster, error));
}

// The phases up to the last that touches the bucket.
static int phases_to_fill(const Bucket *bucket, const Graph *graph, const Program *program) {
  g_autofree bool *is_in = g_new(bool, program->variables.count);
  for (int i = 0; i < program->variables.count; i++) {
    const Variable *variable = graph_variable(graph, program->variables.items[i].name);
    ptrdiff_t number = variable - graph->variables.items;
    is_in[i] = variable->next != NO_NODE && bucket->first <= number && number < bucket->end;
  }
  for (int count = program->phases.count; count > 0; count--) {
    const Phase *phase = &program->phases.items[count - 1];
    for (const Launch *launch = phase->launches; launch < phase->launches + phase->launch_count; launch++)
      for (int i = 0; i < launch->argument_count; i++)
        if (launch->arguments[i].kind == ARGUMENT_VARIABLE && is_in[launch->arguments[i].variable])
          return count;
  }
  g_assert_not_reached();
}

static bool add_round(Joint *joint, Cluster *cluster, const Graph *graph, GError **error) {
  int number = VECTOR_PUSH(joint->arena, joint->rounds, (Round){0});
  Round *round = &joint->rounds.items[number];
  fill_buckets(joint, round, graph);
  g_autoptr(Program) program = compile_cached(graph, engine_compilation(joint->engine));
  for (int i = 0, reached = 0; i < round->buckets.count; i++) {
    Bucket *bucket = &round->buckets.items[i];
    if (!place_bucket(joint, cluster, bucket, graph, error))
      return false;
    int needed = phases_to_fill(bucket, graph, program);
    if (needed > reached)
      VECTOR_PUSH(joint->arena, round->leg_ends, reached = needed);
    bucket->leg = round->leg_ends.count - 1;
  }
  round->executable = executable_in_legs(joint->engine, g_steal_pointer(&program), round->leg_ends.items,
                                         round->leg_ends.count, error);
  return round->executable;
}

// ---- The whole

bool joint_check_room(Engine *engine, const Cluster *cluster, const Graph *graph, int64_t batch,
                      GError **error) {
  if (!cluster)
    return engine_check_room(engine, graph, error);
  g_autoptr(GPtrArray) graphs = distribute(graph, batch_share(batch, cluster->rank, cluster->ranks));
  for (guint i = 0; i < graphs->len; i++)
    if (!engine_check_room(engine, graphs->pdata[i], error))
      return false;
  return true;
}

Joint *joint_create(Engine *engine, Cluster *cluster, const Graph *graph, int64_t batch, GError **error) {
  if (!joint_check(cluster, graph, batch, error))
    return NULL;
  Arena *arena = arena_create();
  g_autoptr(Joint) joint = ARENA_NEW(arena, Joint, 1);
  *joint = (Joint){arena, engine, {batch, 0, batch}, .graph = graph};
  if (cluster) {
    joint->share = batch_share(batch, cluster->rank, cluster->ranks);
    joint->graphs = distribute(graph, joint->share);
    joint->graph = joint->graphs->pdata[joint->graphs->len - 1];
    for (guint i = 0; i + 1 < joint->graphs->len; i++)
      if (!add_round(joint, cluster, joint->graphs->pdata[i], error))
        return NULL;
  }
  joint->executable = executable_create(engine, joint->graph, error);
  return joint->executable ? g_steal_pointer(&joint) : NULL;
}

void joint_destroy(Joint *joint) {
  executable_destroy(joint->executable);
  for (int i = 0; i < joint->rounds.count; i++)
    executable_destroy(joint->rounds.items[i].executable);
  if (joint->adder)
    joint->adder->destroy(joint->adder);
  engine_drop(joint->engine, SUM_PREFIX);
  g_clear_pointer(&joint->graphs, g_ptr_array_unref);
  arena_destroy(joint->arena);
}

static bool run_round(const Round *round, Adder *adder, GError **error) {
  for (int i = 0, legs_run = 0; i < round->buckets.count; i++) {
    const Bucket *bucket = &round->buckets.items[i];
    if ((bucket->leg == legs_run && !executable_run_leg(round->executable, legs_run++, error)) ||
        !adder->begin(adder, bucket->memory, error))
      return false;
  }
  return adder->finish(adder, error);
}

bool joint_run(Joint *joint, GError **error) {
  for (int i = 0; i < joint->rounds.count; i++)
    if (!run_round(&joint->rounds.items[i], joint->adder, error))
      return false;
  return executable_run(joint->executable, error);
}

BatchShare joint_share(const Joint *joint) {
  return joint->share;
}

const Graph *joint_graph(const Joint *joint) {
  return joint->graph;
}

Executable *joint_executable(const Joint *joint) {
  return joint->executable;
}

Traffic joint_traffic(const Joint *joint) {
  Traffic traffic = {.rounds = joint->rounds.count};
  for (int r = 0; r < joint->rounds.count; r++) {
    const Round *round = &joint->rounds.items[r];
    traffic.buckets += round->buckets.count;
    for (int i = 0; i < round->buckets.count; i++) {
      int64_t bytes = round->buckets.items[i].floats * (int64_t)sizeof(float);
      traffic.bytes += bytes;
      traffic.early_bytes += round->buckets.items[i].leg + 1 < round->leg_ends.count ? bytes : 0;
    }
  }
  return traffic;
}
