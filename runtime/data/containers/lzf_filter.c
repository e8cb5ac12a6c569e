#include "runtime/data/containers/lzf_filter.h"

#include <errno.h>
#include <hdf5.h>
#include <lzf.h>

static _Thread_local bool chunks_are_whole = true;

void lzf_filter_expect_whole_chunks(bool whole) {
  chunks_are_whole = whole;
}

// h5py's third parameter is the size of a chunk. Without it, the room doubles until the chunk fits. HDF5
// would not notice a chunk that comes out short.
static size_t inflate(unsigned flags, size_t count, const unsigned *parameters, size_t bytes, size_t *room,
                      void **buffer) {
  if (!(flags & H5Z_FLAG_REVERSE) || bytes == 0)
    return 0;
  unsigned expected = count >= 3 ? parameters[2] : 0;
  // Scale-offset reads as much as its header says, which for a damaged chunk may be more than there is.
  enum { SCALE_OFFSET_HEADER = 32 };
  for (size_t size = expected ? (size_t)expected + SCALE_OFFSET_HEADER : bytes; size <= UINT_MAX; size *= 2) {
    void *plain = H5allocate_memory(size, !chunks_are_whole);
    if (!plain)
      return 0;
    errno = 0;
    unsigned length = lzf_decompress(*buffer, (unsigned)bytes, plain, (unsigned)size);
    int cause = errno;
    length = chunks_are_whole && length < expected ? 0 : length;
    H5free_memory(length ? *buffer : plain);
    if (length) {
      *buffer = plain;
      *room = size;
    }
    if (length || cause != E2BIG)
      return length;
  }
  return 0;
}

void lzf_filter_register(void) {
  H5Zregister(&(H5Z_class2_t){
      .version = H5Z_CLASS_T_VERS, .id = LZF_FILTER, .decoder_present = 1, .name = "lzf", .filter = inflate});
}
