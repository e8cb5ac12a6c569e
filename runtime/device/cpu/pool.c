#include "runtime/device/cpu/pool.h"

#include <sched.h>
#include <stdatomic.h>

// Waking a sleeping thread takes tens of microseconds, which is more than many phases do. So a waiter spins,
// then offers its processor to anyone else who wants it, and sleeps only after a pause that is longer than
// the host's work between two steps.
enum { SPINS = 256, MICROSECONDS_AWAKE = 1000, CACHE_LINE = 64 };

// A number that threads can wait on.
typedef struct {
  atomic_uint value;
  atomic_int sleepers;
  GMutex mutex;
  GCond changed;
  char padding[CACHE_LINE]; // keeps its neighbour off the line that waiters spin on
} Signal;

typedef struct {
  Pool *pool;
  int number;
  GThread *thread;
} Helper;

struct Pool {
  Signal epoch;  // odd while a job may be joined
  Signal inside; // helpers that may be reading the job
  PoolJob *job;
  void *context;
  atomic_bool stopping;
  Helper *helpers;
  int helper_count;
};

static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

static void signal_init(Signal *signal) {
  g_mutex_init(&signal->mutex);
  g_cond_init(&signal->changed);
}

static void signal_clear(Signal *signal) {
  g_mutex_clear(&signal->mutex);
  g_cond_clear(&signal->changed);
}

// Call it after changing the value.
static void signal_wake(Signal *signal) {
  if (signal->sleepers == 0)
    return;
  g_mutex_lock(&signal->mutex);
  g_cond_broadcast(&signal->changed);
  g_mutex_unlock(&signal->mutex);
}

static void signal_sleep(Signal *signal, unsigned old) {
  g_mutex_lock(&signal->mutex);
  signal->sleepers++;
  while (signal->value == old)
    g_cond_wait(&signal->changed, &signal->mutex);
  signal->sleepers--;
  g_mutex_unlock(&signal->mutex);
}

static void signal_await_change(Signal *signal, unsigned old) {
  for (int spin = 0; spin < SPINS; spin++) {
    if (signal->value != old)
      return;
    relax();
  }
  int64_t deadline = g_get_monotonic_time() + MICROSECONDS_AWAKE;
  while (signal->value == old) {
    if (g_get_monotonic_time() < deadline)
      sched_yield();
    else
      signal_sleep(signal, old);
  }
}

// A helper counts itself in before it reads the epoch, and the caller closes the epoch before it reads the
// count. So either the helper sees that the job is closed, or the caller waits for it.
static unsigned join_job(Pool *pool, int worker) {
  pool->inside.value++;
  unsigned epoch = pool->epoch.value;
  if (epoch % 2 == 1)
    pool->job(pool->context, worker);
  if (--pool->inside.value == 0)
    signal_wake(&pool->inside);
  return epoch;
}

static void *help(void *context) {
  const Helper *helper = context;
  Pool *pool = helper->pool;
  for (unsigned seen = 0; !pool->stopping;) {
    signal_await_change(&pool->epoch, seen);
    seen = pool->epoch.value;
    if (seen % 2 == 1)
      seen = join_job(pool, helper->number);
  }
  return NULL;
}

void pool_run(Pool *pool, PoolJob *job, void *context) {
  pool->job = job;
  pool->context = context;
  pool->epoch.value++;
  signal_wake(&pool->epoch);
  job(context, 0);
  pool->epoch.value++;
  for (unsigned inside; (inside = pool->inside.value) != 0;)
    signal_await_change(&pool->inside, inside);
}

Pool *pool_create(int workers, GError **error) {
  Pool *pool = g_new0(Pool, 1);
  signal_init(&pool->epoch);
  signal_init(&pool->inside);
  pool->helpers = g_new(Helper, workers - 1);
  for (int number = 1; number < workers; number++) {
    Helper *helper = &pool->helpers[pool->helper_count];
    *helper = (Helper){.pool = pool, .number = number};
    helper->thread = g_thread_try_new("nsm-worker", help, helper, error);
    if (!helper->thread) {
      g_prefix_error(error, "cannot start %d threads: ", workers);
      pool_destroy(pool);
      return NULL;
    }
    pool->helper_count++;
  }
  return pool;
}

void pool_destroy(Pool *pool) {
  pool->stopping = true;
  pool->epoch.value += 2;
  signal_wake(&pool->epoch);
  for (int i = 0; i < pool->helper_count; i++)
    g_thread_join(pool->helpers[i].thread);
  signal_clear(&pool->epoch);
  signal_clear(&pool->inside);
  g_free(pool->helpers);
  g_free(pool);
}
