#include "runtime/device/shards.h"

#include <stdatomic.h>
#include <string.h>

// Bytes of source. A smaller shard is not worth a compiler's start; a larger one would take seconds, during
// which nothing is saved and no progress is shown.
enum { SMALLEST_SHARD = 4 << 10, LARGEST_SHARD = 128 << 10 };

static int64_t source_bytes(const Program *program, int kernel) {
  return (int64_t)strlen(program->kernels.items[kernel].source);
}

static int count_shards(const Program *program, const GArray *kernels, int jobs) {
  int64_t bytes = 0;
  for (guint i = 0; i < kernels->len; i++)
    bytes += source_bytes(program, g_array_index(kernels, int, i));
  int64_t rounds = divide_up(bytes, (int64_t)jobs * LARGEST_SHARD);
  return (int)MIN(MIN(rounds * jobs, divide_up(bytes, SMALLEST_SHARD)), kernels->len);
}

static int longest_first(const void *a, const void *b, void *program) {
  int64_t first = source_bytes(program, *(const int *)a), second = source_bytes(program, *(const int *)b);
  return (first < second) - (first > second);
}

static Shard *shortest(Shard *shards, int count) {
  Shard *best = shards;
  for (int i = 1; i < count; i++)
    if (shards[i].source->len < best->source->len)
      best = &shards[i];
  return best;
}

static Shard *deal(const Program *program, const GArray *kernels, int count) {
  g_assert(count > 0);
  Shard *shards = g_new0(Shard, count);
  for (int i = 0; i < count; i++)
    shards[i] =
        (Shard){.kernels = g_array_new(FALSE, FALSE, sizeof(int)), .source = g_string_new(program->prelude)};
  g_autoptr(GArray) sorted = g_array_copy((GArray *)kernels);
  g_array_sort_with_data(sorted, longest_first, (void *)program);
  for (guint i = 0; i < sorted->len; i++) {
    int kernel = g_array_index(sorted, int, i);
    Shard *shard = shortest(shards, count);
    g_array_append_val(shard->kernels, kernel);
    g_string_append_printf(shard->source, "\n%s", program->kernels.items[kernel].source);
  }
  return shards;
}

static void destroy_shards(Shard *shards, int count) {
  for (int i = 0; i < count; i++) {
    g_array_unref(shards[i].kernels);
    g_string_free(shards[i].source, TRUE);
    g_bytes_unref(shards[i].binary);
    g_clear_error(&shards[i].error);
  }
  g_free(shards);
}

typedef struct {
  const ShardWork *work;
  Shard *shards;
  int count;
  atomic_int next; // to be begun
  GAsyncQueue *finished;
} Batch;

static void *compile_shards(void *context) {
  Batch *batch = context;
  for (int i = batch->next++; i < batch->count; i = batch->next++) {
    Shard *shard = &batch->shards[i];
    shard->binary = batch->work->compile(batch->work->compiler, shard->source->str, &shard->error);
    g_async_queue_push(batch->finished, shard);
  }
  return NULL;
}

static bool accept_next(const Batch *batch, GError **error) {
  Shard *shard = g_async_queue_pop(batch->finished);
  if (shard->binary)
    return batch->work->accept(batch->work->receiver, shard, error);
  g_propagate_error(error, g_steal_pointer(&shard->error));
  return false;
}

bool compile_in_shards(const Program *program, const GArray *kernels, const ShardWork *work, GError **error) {
  if (kernels->len == 0)
    return true;
  int count = count_shards(program, kernels, work->jobs);
  g_autoptr(GAsyncQueue) finished = g_async_queue_new();
  Batch batch = {work, deal(program, kernels, count), count, .finished = finished};
  // Not a GThreadPool: GLib keeps its idle threads, and in a forked child would wait for them for ever.
  g_autofree GThread **threads = g_new0(GThread *, work->jobs);
  bool ok = true;
  for (int i = 0; ok && i < MIN(work->jobs, count); i++)
    ok = (threads[i] = g_thread_try_new("nsm-compiler", compile_shards, &batch, error));
  for (int i = 0; ok && i < count; i++)
    ok = accept_next(&batch, error);
  batch.next = count; // drops the shards not yet begun
  for (int i = 0; i < work->jobs && threads[i]; i++)
    g_thread_join(threads[i]);
  destroy_shards(batch.shards, count);
  return ok;
}
