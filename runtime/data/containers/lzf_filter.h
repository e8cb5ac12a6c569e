// The compression that h5py ships and HDF5 itself does not.
#pragma once

#include <stdbool.h>

enum { LZF_FILTER = 32000 };

// Lets HDF5 read such chunks from now on.
void lzf_filter_register(void);

// For this thread's next reads. A filter is not told whether another one, such as scale-offset, shrank a
// chunk before it did.
void lzf_filter_expect_whole_chunks(bool whole);
