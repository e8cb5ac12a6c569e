// Memory that shows its misuse: it starts as NaN, and lies between guards that hold another NaN. A read
// beyond it spoils a result and a write is seen afterwards; with AddressSanitizer, either stops the process
// at once.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Every byte of what has not been written. Together they are a NaN as float32 and as bf16.
enum { POISON = 0xff };

typedef struct {
  char *start; // aligned to 256 bytes, and to no more
  size_t bytes;
} Guarded;

// `start` is NULL if the host has too little memory.
Guarded guarded_allocate(size_t bytes);
void guarded_free(Guarded memory);

bool guarded_holds(Guarded memory, const void *start, size_t bytes);
bool guards_are_intact(Guarded memory);
