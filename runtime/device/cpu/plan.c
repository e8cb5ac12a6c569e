#include "runtime/device/cpu/plan.h"

#include "runtime/device/cpu/denormals.h"

#include <math.h>
#include <stdatomic.h>
#include <time.h>

// Times in nanoseconds. They only weigh launches against each other and against the cost of sharing them
// out, so a factor of two matters little.
static const double FLOPS_PER_LANE_NANOSECOND = 6, BYTES_PER_NANOSECOND = 20, CALL_TIME = 20;
static const double LEAST_SHARED_PHASE = 10000, LEAST_CHUNK = 2000;

typedef void KernelFunction(const Word *arguments, int64_t first_task, int64_t end_task);

typedef struct {
  KernelFunction *function;
  // One row of `argument_count` for each part of a partitioned phase, or each worker of a concurrent one.
  const Word *arguments;
  int argument_count;
  int64_t tasks, sweeps;
  double estimated_time;
  atomic_llong *measured_time;
} Call;

typedef struct {
  const Call *call;
  int64_t first_task, end_task;
} Chunk;

typedef struct {
  VECTOR(Chunk) chunks; // in the order in which they are handed out
  double time;
} Share;

// How much of a worker's share of the current phase has been claimed, in a cache line of its own.
typedef struct {
  atomic_int claimed;
  char padding[124];
} Progress;

typedef struct {
  PhaseKind kind;
  Call *calls; // one for each band of each launch, in the order in which a part runs them
  int call_count;
  int64_t parts;
  Share *shares; // of a concurrent phase, one for each worker
  bool shared;   // worth more than one thread
} PlannedPhase;

struct Plan {
  Arena *arena;
  int workers;
  PlannedPhase *phases;
  int phase_count;
  atomic_llong *measured_times; // of each launch, during a profile
  int launch_count;
  Progress *progress; // of each worker
};

// Planning

static double estimate_time(const Launch *launch, const Target *target) {
  return CALL_TIME + (double)launch->flops / (FLOPS_PER_LANE_NANOSECOND * target->lanes) +
         (double)launch->bytes / BYTES_PER_NANOSECOND;
}

static const Word *resolve_arguments(const Plan *plan, const Phase *phase, const Launch *launch, int band,
                                     const Bindings *bindings) {
  bool partitioned = phase->kind == PHASE_PARTITIONED;
  int64_t rows = partitioned ? phase->parts : plan->workers;
  Word *words = ARENA_NEW(plan->arena, Word, rows * launch->argument_count);
  for (int64_t row = 0; row < rows; row++)
    for (int i = 0; i < launch->argument_count; i++)
      words[row * launch->argument_count + i] = argument_value(
          &launch->arguments[i], bindings, (Turn){partitioned ? row : 0, (int)(row % plan->workers), band});
  return words;
}

static int dearest_first(const void *a, const void *b, G_GNUC_UNUSED void *context) {
  double first = ((const Call *)a)->estimated_time, second = ((const Call *)b)->estimated_time;
  return (first < second) - (first > second);
}

// Each chunk is a fraction of the work that remains: few chunks are claimed, yet the workers end together.
static void add_chunks(const Plan *plan, Share *share, Chunk range, double fair_time) {
  double task_time = range.call->estimated_time / (double)range.call->tasks;
  for (int64_t first = range.first_task, end; first < range.end_task; first = end) {
    double time = fmax((fair_time - share->time) / 2, LEAST_CHUNK);
    end = first + (int64_t)fmin(ceil(time / task_time), (double)(range.end_task - first));
    share->time += (double)(end - first) * task_time;
    VECTOR_PUSH(plan->arena, share->chunks, (Chunk){range.call, first, end});
  }
}

// A worker has the same part of every launch that is worth dividing, and so reads mostly what it wrote
// itself.
static void share_out(const Plan *plan, PlannedPhase *phase, double time) {
  int workers = phase->shared ? plan->workers : 1;
  double fair_time = phase->shared ? time / workers : INFINITY;
  phase->shares = ARENA_NEW(plan->arena, Share, plan->workers);
  g_qsort_with_data(phase->calls, phase->call_count, sizeof(Call), dearest_first, NULL);
  for (const Call *call = phase->calls; call < phase->calls + phase->call_count; call++) {
    int64_t tasks = call->tasks / call->sweeps >= workers ? call->tasks / call->sweeps : call->tasks;
    int64_t pieces = (int64_t)CLAMP(call->estimated_time / LEAST_CHUNK, 1, (double)MIN(tasks, workers));
    for (int64_t piece = 0; piece < pieces; piece++) {
      Share *share = &phase->shares[piece];
      for (int worker = 0; pieces < workers && worker < workers; worker++)
        share = phase->shares[worker].time < share->time ? &phase->shares[worker] : share;
      for (int64_t first = 0; first < call->tasks; first += tasks)
        add_chunks(plan, share,
                   (Chunk){call, first + tasks * piece / pieces, first + tasks * (piece + 1) / pieces},
                   fair_time);
    }
  }
}

static PlannedPhase plan_phase(Plan *plan, const Program *program, const Phase *phase, void *const *functions,
                               const Bindings *bindings) {
  VECTOR(Call) calls = {0};
  double time = 0;
  int64_t tasks = 0;
  for (int first = 0, end; first < phase->launch_count; first = end) {
    int bands = MAX(phase->launches[first].bands, 1);
    end = first + MAX(phase->launches[first].chained, 1);
    for (int turn = 0; turn < bands * (end - first); turn++) {
      int number = first + turn % (end - first);
      const Launch *launch = &phase->launches[number];
      Call call = {.function = (KernelFunction *)functions[launch->kernel],
                   .arguments = resolve_arguments(plan, phase, launch, turn / (end - first), bindings),
                   .argument_count = launch->argument_count,
                   .tasks = launch->tasks,
                   .sweeps = MAX(launch->sweeps, 1),
                   .estimated_time = estimate_time(launch, &program->target) / bands,
                   .measured_time = &plan->measured_times[plan->launch_count + number]};
      VECTOR_PUSH(plan->arena, calls, call);
      time += call.estimated_time;
      tasks += call.tasks;
    }
  }
  plan->launch_count += phase->launch_count;
  PlannedPhase planned = {
      .kind = phase->kind, .calls = calls.items, .call_count = calls.count, .parts = phase->parts};
  int64_t pieces = phase->kind == PHASE_PARTITIONED ? phase->parts : tasks;
  planned.shared = plan->workers > 1 && pieces > 1 && time * (double)phase->parts >= LEAST_SHARED_PHASE;
  if (phase->kind == PHASE_CONCURRENT)
    share_out(plan, &planned, time);
  return planned;
}

Plan *plan_create(const Program *program, void *const *functions, const Bindings *bindings) {
  int launches = 0;
  for (int i = 0; i < program->phases.count; i++)
    launches += program->phases.items[i].launch_count;
  Arena *arena = arena_create();
  Plan *plan = ARENA_NEW(arena, Plan, 1);
  *plan = (Plan){.arena = arena,
                 .workers = program->target.workers,
                 .phases = ARENA_NEW(arena, PlannedPhase, program->phases.count),
                 .phase_count = program->phases.count,
                 .measured_times = ARENA_NEW(arena, atomic_llong, launches),
                 .progress = ARENA_NEW(arena, Progress, program->target.workers)};
  for (int i = 0; i < plan->phase_count; i++)
    plan->phases[i] = plan_phase(plan, program, &program->phases.items[i], functions, bindings);
  return plan;
}

void plan_destroy(Plan *plan) {
  arena_destroy(plan->arena);
}

// Running

typedef struct {
  const Plan *plan;
  const PlannedPhase *phase;
  bool profiling;

} PhaseRun;

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void run_tasks(const PhaseRun *run, const Call *call, int64_t row, int64_t first, int64_t end) {
  int64_t start = run->profiling ? nanoseconds() : 0;
  call->function(call->arguments + row * call->argument_count, first, end);
  if (run->profiling)
    *call->measured_time += nanoseconds() - start;
}

static int claim(const PhaseRun *run, int share, int count) {
  atomic_int *claimed = &run->plan->progress[share].claimed;
  return count > 0 && *claimed < count ? (*claimed)++ : count;
}

static void run_chunks(const PhaseRun *run, int share, int worker) {
  const Share *work = &run->phase->shares[share];
  for (int next; (next = claim(run, share, work->chunks.count)) < work->chunks.count;) {
    const Chunk *chunk = &work->chunks.items[next];
    run_tasks(run, chunk->call, worker, chunk->first_task, chunk->end_task);
  }
}

// They add to the same sums, so one thread runs them all.
static void run_parts(const PhaseRun *run, int share) {
  const PlannedPhase *phase = run->phase;
  if (claim(run, share, 1) > 0)
    return;
  for (int64_t part = share; part < phase->parts; part += run->plan->workers)
    for (int i = 0; i < phase->call_count; i++)
      run_tasks(run, &phase->calls[i], part, 0, phase->calls[i].tasks);
}

// A thread takes its own share, whose data its cache may still hold, and then what is left of the others.
// Results do not depend on who runs what.
static void run_phase(void *context, int worker) {
  const PhaseRun *run = context;
  FloatMode mode = flush_denormals();
  for (int offset = 0; offset < run->plan->workers; offset++) {
    int share = (worker + offset) % run->plan->workers;
    if (run->phase->kind == PHASE_PARTITIONED)
      run_parts(run, share);
    else
      run_chunks(run, share, worker);
  }
  set_float_mode(mode);
}

void plan_run(Plan *plan, Pool *pool, int first_phase, double *seconds) {
  for (int i = first_phase; i < plan->phase_count; i++) {
    PhaseRun run = {.plan = plan, .phase = &plan->phases[i], .profiling = seconds != NULL};
    for (int share = 0;
         share < (run.phase->shared || run.phase->kind == PHASE_PARTITIONED ? plan->workers : 1); share++)
      atomic_store_explicit(&plan->progress[share].claimed, 0, memory_order_relaxed);
    if (run.phase->shared)
      pool_run(pool, run_phase, &run);
    else
      run_phase(&run, 0);
  }
  for (int i = 0; seconds && i < plan->launch_count; i++)
    seconds[i] += 1e-9 * (double)atomic_exchange(&plan->measured_times[i], 0);
}
