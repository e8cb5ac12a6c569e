#include "tests/cuda/doubles/driver/queue.h"

#include "tests/cuda/doubles/driver/context.h"
#include "tests/cuda/doubles/order.h"

static GList *ready; // steps with work that can run, the next one first

void *work_create(size_t bytes, void (*run)(const Work *work)) {
  Work *work = g_rc_box_alloc0(bytes);
  *work = (Work){run, g_ptr_array_new_with_free_func(g_rc_box_release)};
  return work;
}

void work_use(Work *work, void *object) {
  if (!g_ptr_array_find(work->uses, object, NULL))
    g_ptr_array_add(work->uses, g_rc_box_acquire(object));
}

static void clear_work(void *work) {
  g_ptr_array_unref(((Work *)work)->uses);
}

void work_release(void *work) {
  g_rc_box_release_full(work, clear_work);
}

static void run_work(const Work *work) {
  for (guint i = 0; i < work->uses->len && !context_is_ruined(); i++)
    if (!object_kind(work->uses->pdata[i])) {
      complain("a graph uses memory that has been freed, or a module that has been unloaded");
      context_ruin(CUDA_ERROR_ILLEGAL_ADDRESS);
    }
  if (!context_is_ruined())
    work->run(work);
}

// A shuffle draws a rank for each step, and not a step for each turn: that way a step may be passed over for
// long, as it must be to show a missing dependence of a much later one.
static int64_t next_rank(void) {
  static int64_t step_count;
  step_count++;
  Order order = order_begin();
  return order.kind == ORDER_SHUFFLED  ? order_random(&order)
         : order.kind == ORDER_FORWARD ? step_count
                                       : -step_count;
}

static int by_rank(const void *a, const void *b) {
  return ((const Step *)a)->rank < ((const Step *)b)->rank ? -1 : 1;
}

static void finish(Step *step);

// A mark is passed at once, so that it never holds back work that a GPU could start.
static void meet_dependence(void *follower) {
  Step *step = follower;
  if (--step->unmet > 0)
    return;
  if (step->work)
    ready = g_list_insert_sorted(ready, step, by_rank);
  else
    finish(step);
}

static void finish(Step *step) {
  step->done = true;
  step->done_at = g_get_monotonic_time();
  g_clear_pointer(&step->work, work_release);
  g_clear_slist(&step->followers, meet_dependence);
  g_rc_box_release(step);
}

static void follow(Step *step, Step *earlier) {
  if (!earlier || earlier->done)
    return;
  step->unmet++;
  earlier->followers = g_slist_prepend(earlier->followers, step);
}

Step *queue_add(Work *work, Step *after, Step *also_after) {
  Step *step = g_rc_box_new(Step); // the queue's own reference, until it is done
  *step = (Step){.rank = next_rank(), .work = work ? g_rc_box_acquire(work) : NULL, .unmet = 1};
  follow(step, after);
  follow(step, also_after);
  meet_dependence(g_rc_box_acquire(step));
  return step;
}

void queue_run_one(void) {
  if (!ready)
    return;
  Step *step = ready->data;
  ready = g_list_delete_link(ready, ready);
  run_work(step->work);
  finish(step);
}

void queue_run_until(const Step *step) {
  while (step && !step->done)
    queue_run_one();
}

void queue_run_all(void) {
  while (ready)
    queue_run_one();
}
