#include "runtime/feeding/stream.h"

#include "runtime/feeding/batch.h"

// How far ahead batches are put together, and how much further the disk is asked for them: so many, or as
// many as fit in so many bytes.
enum { MOST_READY = 16, READY_BYTES = 8 << 20, MOST_FETCHED = 32, FETCHED_BYTES = 128 << 20 };

struct Stream {
  Gathers gathers;
  Drawer draw;
  const void *context;
  Batch *batch;
  Draw *draws;
  float *ring; // `slots` batches of `size` floats
  int64_t size, slots, lookahead;
  GThread *thread;
  GMutex lock; // of the rest
  GCond changed;
  int64_t made, sent;
  bool is_closing;
  GError *failure; // which ended the thread
};

bool stream_suits(const Gathers *gathers) {
  for (int i = 0; i < gathers->count; i++)
    if (gathers->items[i].table && store_is_streamed(gathers->items[i].table))
      return true;
  return false;
}

// ---- The thread

static const Draw *draw_batch(const Stream *stream, int64_t number) {
  for (int64_t slot = 0; slot < stream->gathers.batch; slot++)
    stream->draws[slot] = stream->draw(stream->context, number * stream->gathers.batch + slot);
  return stream->draws;
}

static float *slot_of(const Stream *stream, int64_t number) {
  return stream->ring + number % stream->slots * stream->size;
}

// Publishes what has been made, and waits for room. False if the stream is closing.
static bool hand_over(Stream *stream, int64_t made) {
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&stream->lock);
  stream->made = made;
  g_cond_signal(&stream->changed);
  while (made - stream->sent == stream->slots && !stream->is_closing)
    g_cond_wait(&stream->changed, &stream->lock);
  return !stream->is_closing;
}

static void *make_batches(void *context) {
  Stream *stream = context;
  GError *failure = NULL;
  for (int64_t number = 0, fetched = 0; hand_over(stream, number); number++) {
    for (; fetched <= number + stream->lookahead; fetched++)
      gathers_prefetch(&stream->gathers, draw_batch(stream, fetched));
    if (!gathers_fill_all(&stream->gathers, draw_batch(stream, number), slot_of(stream, number), &failure))
      break;
  }
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&stream->lock);
  stream->failure = failure;
  g_cond_signal(&stream->changed);
  return NULL;
}

// ---- Its owner

Stream *stream_create(Engine *engine, const Gathers *gathers, Drawer draw, const void *context,
                      GError **error) {
  int64_t size = gathers_size(gathers), bytes = size * (int64_t)sizeof(float);
  g_autoptr(Stream) stream = g_new(Stream, 1);
  *stream = (Stream){*gathers,
                     draw,
                     context,
                     .batch = batch_create(engine, gathers, error),
                     .draws = g_new(Draw, gathers->batch),
                     .size = size,
                     .slots = CLAMP(READY_BYTES / bytes, 2, MOST_READY),
                     .lookahead = CLAMP(FETCHED_BYTES / bytes, 1, MOST_FETCHED)};
  g_mutex_init(&stream->lock);
  g_cond_init(&stream->changed);
  stream->ring = g_try_new(float, stream->slots *size);
  bool ready = stream->batch &&
               (stream->ring || fail_with(error, "there is not enough memory to read batches ahead")) &&
               (stream->thread = g_thread_try_new("nsm-stream", make_batches, stream, error));
  return ready ? g_steal_pointer(&stream) : NULL;
}

void stream_destroy(Stream *stream) {
  g_mutex_lock(&stream->lock);
  stream->is_closing = true;
  g_cond_signal(&stream->changed);
  g_mutex_unlock(&stream->lock);
  g_clear_pointer(&stream->thread, g_thread_join);
  g_clear_pointer(&stream->batch, batch_destroy);
  g_clear_error(&stream->failure);
  g_cond_clear(&stream->changed);
  g_mutex_clear(&stream->lock);
  g_free(stream->ring);
  g_free(stream->draws);
  g_free(stream);
}

static bool await_batch(Stream *stream, GError **error) {
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&stream->lock);
  while (stream->made == stream->sent && !stream->failure)
    g_cond_wait(&stream->changed, &stream->lock);
  return stream->made > stream->sent ||
         fail_with(error, "%s: %s", stream->gathers.source.cases->name, stream->failure->message);
}

// The thread is woken only when half the ring is free, since that costs as much as a small step.
bool stream_send(Stream *stream, GError **error) {
  if (!await_batch(stream, error) || !batch_send_filled(stream->batch, slot_of(stream, stream->sent), error))
    return false;
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&stream->lock);
  if (stream->made - ++stream->sent <= stream->slots / 2)
    g_cond_signal(&stream->changed);
  return true;
}
