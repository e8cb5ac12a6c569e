// GLib builds its locks on futexes, in code that ThreadSanitizer does not see. The linker sends nsmc's calls
// through these functions, which tell it the order that each call guarantees, and no more than that.
#include <glib.h>
#include <sanitizer/tsan_interface.h>

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker dictates the names.
#define WRAP(name) extern __typeof__(name) __real_##name, __wrap_##name

WRAP(g_mutex_lock);
void __wrap_g_mutex_lock(GMutex *mutex) {
  __real_g_mutex_lock(mutex);
  __tsan_acquire(mutex);
}

WRAP(g_mutex_unlock);
void __wrap_g_mutex_unlock(GMutex *mutex) {
  __tsan_release(mutex);
  __real_g_mutex_unlock(mutex);
}

WRAP(g_cond_wait);
void __wrap_g_cond_wait(GCond *condition, GMutex *mutex) {
  __tsan_release(mutex);
  __real_g_cond_wait(condition, mutex);
  __tsan_acquire(mutex);
}

WRAP(g_async_queue_push);
void __wrap_g_async_queue_push(GAsyncQueue *queue, void *item) {
  __tsan_release(item);
  __real_g_async_queue_push(queue, item);
}

WRAP(g_async_queue_pop);
void *__wrap_g_async_queue_pop(GAsyncQueue *queue) {
  void *item = __real_g_async_queue_pop(queue);
  __tsan_acquire(item);
  return item;
}

WRAP(g_once_init_enter);
gboolean __wrap_g_once_init_enter(volatile void *flag) {
  gboolean first = __real_g_once_init_enter(flag);
  __tsan_acquire((void *)flag);
  return first;
}

WRAP(g_once_init_leave);
void __wrap_g_once_init_leave(volatile void *flag, gsize result) {
  __tsan_release((void *)flag);
  __real_g_once_init_leave(flag, result);
}

// ---- Thread pools. A task comes after its push and before the pool's end, but in no order with the others.

typedef struct {
  GFunc work;
  void *context;
} Job;

typedef struct {
  const Job *job;
  void *item;
} Task;

static void run_task(void *pushed, void *job) {
  __tsan_acquire(pushed);
  g_autofree Task *task = pushed;
  task->job->work(task->item, task->job->context);
  __tsan_release(job);
}

WRAP(g_thread_pool_new);
GThreadPool *__wrap_g_thread_pool_new(GFunc work, void *context, int threads, gboolean exclusive,
                                      GError **error) {
  return __real_g_thread_pool_new(run_task, g_memdup2(&(Job){work, context}, sizeof(Job)), threads, exclusive,
                                  error);
}

WRAP(g_thread_pool_push);
gboolean __wrap_g_thread_pool_push(GThreadPool *pool, void *item, GError **error) {
  Task *task = g_memdup2(&(Task){pool->user_data, item}, sizeof(Task));
  __tsan_release(task);
  return __real_g_thread_pool_push(pool, task, error);
}

WRAP(g_thread_pool_free);
void __wrap_g_thread_pool_free(GThreadPool *pool, gboolean drops, gboolean waits) {
  g_autofree Job *job = pool->user_data;
  g_assert(waits);
  __real_g_thread_pool_free(pool, drops, waits);
  __tsan_acquire(job);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
