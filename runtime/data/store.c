#include "runtime/data/store.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  DEFAULT_MEBIBYTES = 256,
  REGION_BYTES = 2 << 20,    // the most that Linux maps for one fault
  KEPT_REGIONS = 8,          // before all are let go
  PREFETCH_BYTES = 128 << 10 // the most that every Linux reads ahead for one request
};

struct Store {
  float *values;
  int descriptor; // -1 if they are in memory
  int64_t offset; // of the values in the file
  char *mapping;  // of the file from its start
  size_t length;
  int protection;
  GMutex lock;
  int64_t regions[KEPT_REGIONS];
  int region_count;
};

bool store_would_stream(int64_t count) {
  const char *setting = g_getenv("NSM_DATA_MEMORY");
  char *end = NULL;
  double mebibytes = setting ? g_ascii_strtod(setting, &end) : 0;
  return (double)count * sizeof(float) >
         (setting && end > setting ? mebibytes : DEFAULT_MEBIBYTES) * (1 << 20);
}

// Takes the descriptor.
static Store *map_file(int descriptor, int64_t offset, int64_t count, int protection, GError **error) {
  size_t length = offset + count * sizeof(float);
  char *mapping = mmap(NULL, length, protection, MAP_SHARED, descriptor, 0);
  if (mapping == MAP_FAILED) {
    fail_with(error, "it cannot be mapped: %s", g_strerror(errno));
    close(descriptor);
    return NULL;
  }
  Store *store = g_new(Store, 1);
  *store =
      (Store){(float *)(mapping + offset), descriptor, offset, mapping, length, .protection = protection};
  g_mutex_init(&store->lock);
  return store;
}

// All its room is claimed at once, since a write to a mapping has no way to fail but a signal. /tmp is often
// memory itself.
static Store *create_file(int64_t count, GError **error) {
  const char *setting = g_getenv("TMPDIR"), *folder = setting && *setting ? setting : "/var/tmp";
  g_autofree char *path = g_build_filename(folder, "nsmc-XXXXXX", NULL);
  int descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600), cause = errno;
  if (descriptor >= 0) {
    unlink(path);
    cause = count > INT64_MAX / 4 ? EFBIG : posix_fallocate(descriptor, 0, count * (off_t)sizeof(float));
    if (!cause)
      return map_file(descriptor, 0, count, PROT_READ | PROT_WRITE, error);
    close(descriptor);
  }
  fail_with(error, "nor is there room in %s (%s); set TMPDIR to a folder that has it", folder,
            g_strerror(cause));
  return NULL;
}

Store *store_create(int64_t count, StoreWish wish, GError **error) {
  if (wish == STORE_IN_FILE || store_would_stream(count)) {
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    bool has_no_choice = (double)count * sizeof(float) > memory / 2;
    Store *store = create_file(count, has_no_choice ? error : NULL);
    if (store || has_no_choice)
      return store;
  }
  Store store = {g_try_new0(float, count), .descriptor = -1};
  if (!store.values)
    fail_with(error, "a lower NSM_DATA_MEMORY would stream it");
  return store.values ? g_memdup2(&store, sizeof store) : NULL;
}

Store *store_open(const char *path, int64_t offset, int64_t count, GError **error) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0)
    return map_file(descriptor, offset, count, PROT_READ, error);
  fail_with(error, "cannot open the data file: %s", g_strerror(errno));
  return NULL;
}

void store_destroy(Store *store) {
  if (store_is_streamed(store)) {
    munmap(store->mapping, store->length);
    close(store->descriptor);
    g_mutex_clear(&store->lock);
  } else {
    g_free(store->values);
  }
  g_free(store);
}

bool store_is_streamed(const Store *store) {
  return store->descriptor >= 0;
}

bool store_is_writable(const Store *store) {
  return !store_is_streamed(store) || store->protection & PROT_WRITE;
}

float *store_values(const Store *store) {
  return store->values;
}

// Mapping the file again in the same place lets go of its pages and of their tables, and loses nothing.
static void keep_region(Store *store, int64_t region) {
  for (int i = 0; i < store->region_count; i++)
    if (store->regions[i] == region)
      return;
  if (store->region_count == KEPT_REGIONS) {
    void *again =
        mmap(store->mapping, store->length, store->protection, MAP_SHARED | MAP_FIXED, store->descriptor, 0);
    g_assert(again == store->mapping);
    store->region_count = 0;
  }
  store->regions[store->region_count++] = region;
}

static int64_t byte_of(const Store *store, int64_t index) {
  return store->offset + index * (int64_t)sizeof(float);
}

float *store_range(Store *store, int64_t first, int64_t count) {
  if (store_is_streamed(store)) {
    g_mutex_lock(&store->lock);
    for (int64_t region = byte_of(store, first) / REGION_BYTES;
         region * REGION_BYTES < byte_of(store, first + count); region++)
      keep_region(store, region);
    g_mutex_unlock(&store->lock);
  }
  return store->values + first;
}

bool store_copy(const Store *store, int64_t first, int64_t count, float *out, GError **error) {
  size_t bytes = count * sizeof(float);
  if (!store_is_streamed(store)) {
    memcpy(out, store->values + first, bytes);
    return true;
  }
  for (size_t done = 0; done < bytes;) {
    ssize_t got =
        pread(store->descriptor, (char *)out + done, bytes - done, byte_of(store, first) + (off_t)done);
    if (got == 0 || (got < 0 && errno != EINTR))
      return fail_with(error, "the data can no longer be read: %s",
                       got ? g_strerror(errno) : "its file has become shorter");
    done += MAX(got, 0);
  }
  return true;
}

void store_prefetch(const Store *store, int64_t first, int64_t count) {
  int64_t end = byte_of(store, first + count);
  for (int64_t byte = byte_of(store, first); store_is_streamed(store) && byte < end; byte += PREFETCH_BYTES)
    posix_fadvise(store->descriptor, byte, MIN(end - byte, PREFETCH_BYTES), POSIX_FADV_WILLNEED);
}
