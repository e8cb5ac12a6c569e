// The safetensors format: eight bytes that give the length of a JSON header, the header, and the tensors'
// bytes, little-endian and with no gaps.
#pragma once

#include "runtime/files/tensors.h"

// Trusts nothing in the file. F64, F32, F16, BF16, integers and booleans all become float32.
TensorSet *safetensors_read(const char *path, GError **error);

// Fails if a file of ours, such as a "model", has a later format than this build reads.
bool check_format_version(const char *kind, json_int_t version, int latest, GError **error);

// As F32. The file appears whole or not at all.
bool safetensors_write(const TensorSet *set, const char *path, GError **error);
