#include "runtime/channel.h"

#include "runtime/device/tensor.h"

// Enough for a GPU to outlast a hiccup of the host; each costs a tensor's worth of pinned memory.
enum { RING_SIZE = 4 };

struct Channel {
  Engine *engine;
  Tensor *tensor;
  const Courier *courier; // NULL if the host can use the tensor's memory
  Parcel *ring[RING_SIZE];
  int64_t started, received;
};

Channel *channel_create(Engine *engine, const char *name, Shape shape, Direction direction, GError **error) {
  Tensor *tensor = engine_hold(engine, name, shape, error);
  if (!tensor)
    return NULL;
  g_autoptr(Channel) channel = g_new(Channel, 1);
  *channel = (Channel){.engine = engine, .tensor = tensor, .courier = tensor->device->courier};
  for (int i = 0; channel->courier && i < RING_SIZE; i++) {
    channel->ring[i] =
        channel->courier->create(tensor->device->courier_context, tensor->memory, direction, error);
    if (!channel->ring[i])
      return NULL;
  }
  return g_steal_pointer(&channel);
}

void channel_destroy(Channel *channel) {
  for (int i = 0; i < RING_SIZE && channel->ring[i]; i++)
    channel->courier->destroy(channel->ring[i]);
  tensor_let_go(channel->tensor);
  g_free(channel);
}

// The buffer of transfer `number`, once the device has finished with it.
static float *await_buffer(Channel *channel, int64_t number, GError **error) {
  if (!channel->courier)
    return channel->tensor->memory.address.pointer;
  Parcel *parcel = channel->ring[number % RING_SIZE];
  bool used = number % RING_SIZE < channel->started;
  return !used || channel->courier->await(parcel, error) ? parcel->values : NULL;
}

float *channel_claim(Channel *channel, GError **error) {
  return await_buffer(channel, channel->started, error);
}

bool channel_send(Channel *channel, GError **error) {
  engine_note_write(channel->engine, channel->tensor);
  Parcel *parcel = channel->ring[channel->started++ % RING_SIZE];
  return !channel->courier || channel->courier->send(parcel, error);
}

bool channel_request(Channel *channel, GError **error) {
  g_assert(!channel_is_full(channel));
  Parcel *parcel = channel->ring[channel->started++ % RING_SIZE];
  return !channel->courier || channel->courier->fetch(parcel, error);
}

bool channel_is_full(const Channel *channel) {
  return channel->started - channel->received == (channel->courier ? RING_SIZE : 1);
}

bool channel_is_empty(const Channel *channel) {
  return channel->started == channel->received;
}

const float *channel_receive(Channel *channel, GError **error) {
  g_assert(!channel_is_empty(channel));
  return await_buffer(channel, channel->received++, error);
}
