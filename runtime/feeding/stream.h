// Batches of data that lies on disk. A thread puts them together ahead of the steps that use them, and has
// the disk fetch the rows of still later ones.
#pragma once

#include "runtime/feeding/gathers.h"

// The sample at a position of the endless sequence. It is called from the stream's thread.
typedef Draw (*Drawer)(const void *context, int64_t position);

typedef struct Stream Stream;

// Whether some of the inputs come from a file.
bool stream_suits(const Gathers *gathers);

Stream *stream_create(Engine *engine, const Gathers *gathers, Drawer draw, const void *context,
                      GError **error);
void stream_destroy(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_destroy)

// Makes the inputs of the next run those of the next batch of the sequence.
bool stream_send(Stream *stream, GError **error);
