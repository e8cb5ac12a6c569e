// Computes a second time what is cheaper to compute than to keep. A training step holds its activations from
// the forward pass to the backward one, across the point where most memory is alive. An activation that comes
// cheaply from much smaller ones, as attention's weights come from queries and keys, is instead made again
// for its late readers. Both copies can then stay in a CPU's cache, or on a GPU's chip, whose chains repeat
// such values again as they need.
#include "compiler/schedule/recompute.h"

#include "compiler/schedule/passes.h"

enum {
  HUGE_BUFFER = 1 << 26,
  SHORT_LIFE = 8, // stages
  NEGLIGIBLE = 8, // an input this many times smaller than the result
};

typedef struct {
  int writer, store; // the first that writes it
  int stores, last_use;
  bool compared; // for equality, which a second computation might round away

  // Of the stages that would make it again, and in floats of what they would read and keep alive.
  int64_t flops, traffic;
  bool has_product;
  RegionId copy;
} Account;

typedef struct {
  Schedule *schedule;
  const Stage *stages; // as they were
  Account *accounts;   // of the old buffers
  int peak;
} Recomputer;

// What a device computes while it writes a number to its memory and reads it back. Tensor cores do more; and
// for a huge value the memory saved is worth some time.
static int64_t flops_per_element(const Schedule *schedule, int64_t size) {
  const Target *target = &schedule->target;
  if (target->dialect == DIALECT_C && size < HUGE_BUFFER)
    return 8L * target->lanes;
  return target->precision == PRECISION_F32 && size < HUGE_BUFFER ? 160 : 600;
}

// Less than this a CPU keeps in cache, and a GPU cannot share out.
static int64_t smallest_size(const Target *target) {
  return target->dialect == DIALECT_C ? 16 * target->cache_bytes / (int64_t)sizeof(float)
                                      : 480L * target->workers;
}

bool is_cheap_product(const Schedule *schedule, const Stage *stage) {
  const Loops *loops = &stage->loops;
  return stage->tiled && 2 * loops_trips(loops, loops->reduced) <
                             flops_per_element(schedule, loops_trips(loops, ~loops->reduced));
}

static bool tests_equality(const Stage *stage) {
  for (ExprId id = 0; id < stage->exprs.count; id++)
    if (stage->exprs.items[id].kind == EXPR_APPLY && stage->exprs.items[id].op == SCALAR_EQUAL)
      return true;
  return false;
}

static Account *account_of(const Recomputer *recomputer, RegionId region) {
  return &recomputer->accounts[recomputer->schedule->regions.items[region].buffer];
}

static void record_uses(Recomputer *recomputer) {
  const Schedule *schedule = recomputer->schedule;
  for (int s = 0; s < schedule->stages.count; s++) {
    const Stage *stage = &schedule->stages.items[s];
    bool compares = tests_equality(stage);
    for (int i = 0; i < stage_access_count(stage); i++) {
      if (stage_access(stage, i)->region == NO_REGION)
        continue;
      Account *account = account_of(recomputer, stage_access(stage, i)->region);
      account->last_use = s;
      if (i >= stage->exprs.count && account->stores++ == 0)
        *account = (Account){s, i - stage->exprs.count, 1, .last_use = s, .copy = NO_REGION};
      account->compared |= compares;
    }
  }
}

static int find_peak(const Recomputer *recomputer) {
  const Schedule *schedule = recomputer->schedule;
  g_autofree int64_t *growth = g_new0(int64_t, schedule->stages.count + 1);
  for (BufferId id = 0; id < schedule->buffers.count; id++) {
    const Account *account = &recomputer->accounts[id];
    if (account->stores && schedule->buffers.items[id].variable == NO_VARIABLE) {
      growth[account->writer] += schedule->buffers.items[id].size;
      growth[account->last_use] -= schedule->buffers.items[id].size;
    }
  }
  int peak = 0;
  for (int s = 1; s < schedule->stages.count; s++) {
    growth[s] += growth[s - 1];
    peak = growth[s] > growth[peak] ? s : peak;
  }
  return peak;
}

static Stage stage_making(const Stage *whole, int store, Arena *arena) {
  Stage stage = stage_copy(arena, whole);
  stage.stores.items[0] = stage.stores.items[store];
  stage.stores.count = 1;
  stage_prune(&stage);
  stage_normalize(&stage);
  return stage;
}

Stage repeat_store(Schedule *schedule, const Stage *stage, int store) {
  Stage again = stage_making(stage, store, schedule->arena);
  RegionId *region = &again.stores.items[0].access.region;
  Buffer original = *region_buffer(schedule, *region);
  *region = schedule_add_buffer(schedule, original.size, true);
  *region_buffer(schedule, *region) = original;
  again.on_demand = true;
  return again;
}

static bool is_recomputable(const Recomputer *recomputer, Account *account, int64_t size, Arena *scratch) {
  Stage stage = stage_making(&recomputer->stages[account->writer], account->store, scratch);
  account->flops = stage_flops(&stage);
  account->has_product = stage.tiled;
  for (int i = 0; i < stage.exprs.count; i++) {
    RegionId region = stage_reads(&stage, i);
    if (region == NO_REGION)
      continue;
    const Account *input = account_of(recomputer, region);
    int64_t floats = loops_trips(&stage.loops, affine_loops(&stage_access(&stage, i)->address, &stage.loops));
    // Many parts of a chain read each element of a small input, so the chain could not make it again.
    bool *recomputable = &region_buffer(recomputer->schedule, region)->recomputable;
    *recomputable &= floats * NEGLIGIBLE > size;
    if (*recomputable) {
      account->flops += input->flops;
      account->traffic += input->traffic;
      account->has_product |= input->has_product;
    } else if (floats * NEGLIGIBLE > size) {
      account->traffic += input->last_use > recomputer->peak ? floats : 2 * floats;
    }
  }
  // Cheap pointwise work has been inlined already; what remains of it would only move the traffic elsewhere.
  return account->has_product && account->flops <= flops_per_element(recomputer->schedule, size) * size &&
         account->traffic <= size;
}

static void price_buffers(const Recomputer *recomputer) {
  g_autoptr(Arena) scratch = arena_create();
  for (int s = 0; s < recomputer->schedule->stages.count; s++) {
    const Stage *stage = &recomputer->stages[s];
    for (int i = 0; i < stage->stores.count; i++) {
      RegionId region = stage->stores.items[i].access.region;
      Buffer *buffer = region_buffer(recomputer->schedule, region);
      Account *account = account_of(recomputer, region);
      int64_t size = access_floats(stage, &stage->stores.items[i].access);
      buffer->recomputable = account->stores == 1 && !account->compared && buffer->varying &&
                             size >= smallest_size(&recomputer->schedule->target) &&
                             buffer->variable == NO_VARIABLE && buffer->replaces == NO_VARIABLE &&
                             is_recomputable(recomputer, account, size, scratch);
      arena_empty(scratch);
    }
  }
}

// What has a short life, as in a prediction, one chain of bands can keep to itself.
static bool outlives_peak(const Recomputer *recomputer, const Account *account) {
  bool on_cpu = recomputer->schedule->target.dialect == DIALECT_C;
  return account->writer <= recomputer->peak &&
         !(on_cpu && account->last_use - account->writer <= SHORT_LIFE);
}

// Appends a stage, after the stages that make again what it reads.
static void append_with_copies(Recomputer *recomputer, Stage stage) {
  Schedule *schedule = recomputer->schedule;
  for (int i = 0; i < stage.exprs.count; i++) {
    Access *load = stage_access(&stage, i);
    Account *account = load->region == NO_REGION ? NULL : account_of(recomputer, load->region);
    if (!account || !region_buffer(schedule, load->region)->recomputable ||
        !(stage.on_demand || outlives_peak(recomputer, account)) ||
        recomputer->stages[account->writer].phase != stage.phase)
      continue;
    if (account->copy == NO_REGION) {
      Stage again = repeat_store(schedule, &recomputer->stages[account->writer], account->store);
      account->copy = again.stores.items[0].access.region;
      append_with_copies(recomputer, again);
    }
    load->region = account->copy;
  }
  VECTOR_PUSH(schedule->arena, schedule->stages, stage);
}

void recompute_cheap_values(Schedule *schedule) {
  int count = schedule->stages.count;
  if (count == 0)
    return;
  g_autofree Account *accounts = g_new0(Account, schedule->buffers.count);
  g_autofree Stage *stages = g_memdup2(schedule->stages.items, count * sizeof(Stage));
  Recomputer recomputer = {schedule, stages, accounts, 0};
  record_uses(&recomputer);
  recomputer.peak = find_peak(&recomputer);
  price_buffers(&recomputer);
  schedule->stages.count = recomputer.peak + 1;
  for (int s = recomputer.peak + 1; s < count; s++)
    append_with_copies(&recomputer, stages[s]);
  drop_unread_stores(schedule);
}
