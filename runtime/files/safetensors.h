// The safetensors format: eight bytes that give the length of a JSON header, the header, and the tensors'
// bytes, little-endian and with no gaps.
#pragma once

#include "runtime/files/tensors.h"

// Trusts nothing in the file. F64, F32, F16, BF16, integers and booleans all become float32.
TensorSet *safetensors_read(const char *path, GError **error);

// As F32. The file appears whole or not at all.
bool safetensors_write(const TensorSet *set, const char *path, GError **error);
