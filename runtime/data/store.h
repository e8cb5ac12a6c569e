// A large array of floats: in memory, or if it is too large for that, in a file. A file is mapped, so both
// look the same to whoever reads or writes them, but only the few regions that were last asked for stay in
// memory.
#pragma once

#include "compiler/ir/error.h"

#include <stdint.h>

typedef struct Store Store;

// Whether so many floats go to a file: more than NSM_DATA_MEMORY mebibytes, by default 256.
bool store_would_stream(int64_t count);

typedef enum { STORE_BY_SIZE, STORE_IN_FILE } StoreWish;

// All zero. A file is made without a name in TMPDIR, or else in /var/tmp; if there is no room for it, memory
// is used as far as is safe. The message is the bare cause.
Store *store_create(int64_t count, StoreWish wish, GError **error);
// The floats that lie at `offset` in a file. They must not be written.
Store *store_open(const char *path, int64_t offset, int64_t count, GError **error);
void store_destroy(Store *store);

bool store_is_streamed(const Store *store);
bool store_is_writable(const Store *store);

// The first float, at an address that never changes. What is reached from here and not through store_range
// stays in memory until that next lets go.
float *store_values(const Store *store);

// Some floats that are about to be used. Any thread may ask.
float *store_range(Store *store, int64_t first, int64_t count);

// For reading here and there, which would gain nothing from keeping a region.
bool store_copy(const Store *store, int64_t first, int64_t count, float *out, GError **error);
// Has the system fetch them from the disk, and does not wait for that.
void store_prefetch(const Store *store, int64_t first, int64_t count);
