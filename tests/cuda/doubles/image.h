// What passes for a cubin between the two doubles: this header, the text of the kernels with its terminator,
// and a shared object for the host that was compiled from that text.
#pragma once

#include <stddef.h>

typedef struct {
  // Tells it from a real cubin, and from one that another build of the doubles left in the kernel cache. The
  // product takes a refusal of either for a damaged entry, and compiles again.
  char signature[96];
  int architecture;
  size_t text_bytes, object_bytes;
} ImageHeader;

const char *image_signature(void);
