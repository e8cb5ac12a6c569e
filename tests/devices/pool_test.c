#include "runtime/device/cpu/pool.h"
#include "tests/support/test.h"

#include <stdatomic.h>

enum { WORKERS = 4, PIECES = 64 };

typedef struct {
  atomic_int next;
  int done[PIECES], visits[WORKERS];
} Work;

static void claim_pieces(void *context, int worker) {
  Work *work = context;
  work->visits[worker]++;
  for (int piece; (piece = work->next++) < PIECES;) {
    if (piece == PIECES / 2)
      g_thread_yield();
    work->done[piece]++;
  }
}

static void a_job_is_finished_when_the_run_returns(G_GNUC_UNUSED void **state) {
  Pool *pool = pool_create(WORKERS, NULL);
  for (int round = 0; round < 500; round++) {
    Work work = {0};
    pool_run(pool, claim_pieces, &work);
    for (int piece = 0; piece < PIECES; piece++)
      assert_int_equal(work.done[piece], 1);
    for (int worker = 0; worker < WORKERS; worker++)
      assert_in_range(work.visits[worker], worker == 0, 1);
  }
  pool_destroy(pool);
}

typedef struct {
  atomic_int arrived, left;
} Meeting;

// Helpers linger for long enough that the caller goes to sleep.
static void meet(void *context, int worker) {
  Meeting *meeting = context;
  meeting->arrived++;
  while (meeting->arrived < WORKERS)
    g_usleep(100);
  g_usleep(worker * 3000UL);
  meeting->left++;
}

static void sleepers_are_woken(G_GNUC_UNUSED void **state) {
  Pool *pool = pool_create(WORKERS, NULL);
  for (int round = 0; round < 5; round++) {
    g_usleep(10000);
    Meeting meeting = {0};
    pool_run(pool, meet, &meeting);
    assert_int_equal(meeting.left, WORKERS);
  }
  pool_destroy(pool);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_job_is_finished_when_the_run_returns),
      cmocka_unit_test(sleepers_are_woken),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
