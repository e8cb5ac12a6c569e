// What `nsmc export` writes beside the kernels: every call of them, on one block of memory. The block begins
// with the file of weights, and that with the Blueprint.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WEIGHTS_NAME "weights.bin"

typedef struct {
  int64_t value; // if it is an address, in floats from the start of the block
  bool is_address;
} ExportedArgument;

typedef struct {
  void (*kernel)(void); // as Kernel describes it
  int64_t first_argument, tasks;
} ExportedCall;

typedef struct {
  int64_t place;
  bool is_read_by_setup;
} ExportedBuffer;

// One program. Those of a graph's loops come before its own.
typedef struct {
  unsigned map, pass;
  int64_t times;
  int64_t first_call, end_of_setup, end_call;
} ExportedPart;

typedef struct {
  int64_t floats;  // of the block
  int64_t weights; // the floats of its beginning that the file holds, an even number
  uint64_t checksum;
  int64_t part_count, argument_count;
  const ExportedBuffer *buffers; // one for each Buffer
  const ExportedPart *parts;
  const ExportedCall *calls;
  const ExportedArgument *arguments;
} ExportedModel;

// It tells the weights of one export from those of another, and from damaged ones. The factor is the golden
// ratio's, and the shift brings the high bits back down.
static inline uint64_t checksum_of(const float *weights, int64_t count) {
  uint64_t sum = 0;
  for (int64_t i = 0; i < count; i += 2) {
    uint64_t word;
    __builtin_memcpy(&word, weights + i, sizeof word);
    sum = (sum + word) * 0x9e3779b97f4a7c15U;
    sum ^= sum >> 32;
  }
  return sum;
}
