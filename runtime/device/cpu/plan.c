#include "runtime/device/cpu/plan.h"

#include "runtime/device/cpu/denormals.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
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
  int64_t tasks;
  double estimated_time;
  atomic_llong *measured_time;
} Call;

typedef struct {
  const Call *call;
  int64_t first_task, end_task;
} Chunk;

typedef struct {
  PhaseKind kind;
  Call *calls; // one for each band of each launch, in the order in which a part runs them
  int call_count;
  int64_t parts;
  VECTOR(Chunk) chunks; // of a concurrent phase, in the order in which they are handed out
  bool shared;          // worth more than one thread
} PlannedPhase;

struct Plan {
  Arena *arena;
  int workers;
  PlannedPhase *phases;
  int phase_count;
  atomic_llong *measured_times; // of each launch, during a profile
  int launch_count;
  atomic_bool *share_taken; // of each worker, during a partitioned phase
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

static int dearest_first(const void *a, const void *b) {
  double first = ((const Call *)a)->estimated_time, second = ((const Call *)b)->estimated_time;
  return (first < second) - (first > second);
}

// Each chunk is a fraction of the work that remains: few chunks are claimed, yet the workers end together.
static void cut_chunks(const Plan *plan, PlannedPhase *phase, double remaining) {
  qsort(phase->calls, phase->call_count, sizeof(Call), dearest_first);
  for (int i = 0; i < phase->call_count; i++) {
    const Call *call = &phase->calls[i];
    double task_time = call->estimated_time / (double)call->tasks;
    for (int64_t first = 0, end; first < call->tasks; first = end) {
      double time = phase->shared ? fmax(remaining / (3 * plan->workers), LEAST_CHUNK) : INFINITY;
      end = first + (int64_t)fmin(ceil(time / task_time), (double)(call->tasks - first));
      remaining -= (double)(end - first) * task_time;
      VECTOR_PUSH(plan->arena, phase->chunks, (Chunk){.call = call, .first_task = first, .end_task = end});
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
    cut_chunks(plan, &planned, time);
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
                 .share_taken = ARENA_NEW(arena, atomic_bool, program->target.workers)};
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
  atomic_int next_chunk;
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

static void run_chunks(PhaseRun *run, int worker) {
  const PlannedPhase *phase = run->phase;
  for (int next; (next = run->next_chunk++) < phase->chunks.count;) {
    const Chunk *chunk = &phase->chunks.items[next];
    run_tasks(run, chunk->call, worker, chunk->first_task, chunk->end_task);
  }
}

// A share is all the parts of one worker. A thread takes its own, whose data its cache may still hold, and
// then any whose thread has not turned up. Results do not depend on who runs a share.
static void run_shares(const PhaseRun *run, int worker) {
  const PlannedPhase *phase = run->phase;
  int workers = run->plan->workers;
  for (int offset = 0; offset < workers; offset++) {
    int share = (worker + offset) % workers;
    atomic_bool *taken = &run->plan->share_taken[share];
    if (*taken || atomic_exchange(taken, true))
      continue;
    for (int64_t part = share; part < phase->parts; part += workers)
      for (int i = 0; i < phase->call_count; i++)
        run_tasks(run, &phase->calls[i], part, 0, phase->calls[i].tasks);
  }
}

static void run_phase(void *context, int worker) {
  PhaseRun *run = context;
  FloatMode mode = flush_denormals();
  if (run->phase->kind == PHASE_PARTITIONED)
    run_shares(run, worker);
  else
    run_chunks(run, worker);
  set_float_mode(mode);
}

void plan_run(Plan *plan, Pool *pool, int first_phase, double *seconds) {
  for (int i = first_phase; i < plan->phase_count; i++) {
    PhaseRun run = {.plan = plan, .phase = &plan->phases[i], .profiling = seconds != NULL};
    for (int share = 0; run.phase->kind == PHASE_PARTITIONED && share < plan->workers; share++)
      plan->share_taken[share] = false;
    if (run.phase->shared)
      pool_run(pool, run_phase, &run);
    else
      run_phase(&run, 0);
  }
  for (int i = 0; seconds && i < plan->launch_count; i++)
    seconds[i] += 1e-9 * (double)atomic_exchange(&plan->measured_times[i], 0);
}
