// A stream of values into or out of one tensor, in order with the engine's runs. The host stays a few values
// ahead of a GPU, so the GPU never waits for it. On the CPU the buffer is the tensor itself.
#pragma once

#include "runtime/engine.h"

typedef enum { TO_DEVICE, TO_HOST } Direction;

typedef struct Channel Channel;

// Makes the tensor if it is new. It cannot be dropped while the channel lives.
Channel *channel_create(Engine *engine, const char *name, Shape shape, Direction direction, GError **error);
void channel_destroy(Channel *channel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Channel, channel_destroy)

// TO_DEVICE: claim a buffer, fill it, and send it. The runs that are started next see those values.
float *channel_claim(Channel *channel, GError **error);
bool channel_send(Channel *channel, GError **error);

// TO_HOST: asks for the values that the tensor has after the runs started so far. Once the channel is full,
// the oldest must be received before the next run.
bool channel_request(Channel *channel, GError **error);
bool channel_is_full(const Channel *channel);
bool channel_is_empty(const Channel *channel);
// Waits for the oldest request only. Its values are good until the next run or request.
const float *channel_receive(Channel *channel, GError **error);
