// The compression that h5py ships and HDF5 itself does not.
#pragma once

enum { LZF_FILTER = 32000 };

// Lets HDF5 read such chunks from now on.
void lzf_filter_register(void);
