// Recognises the stages that cuBLASLt does better than a generated kernel: large, plain matrix products.
#pragma once

#include "compiler/ir/stage.h"

typedef struct {
  LibraryProduct product; // without its arguments
  const Access *a, *b, *result, *bias;
} LibraryMatch;

bool match_library_product(const Schedule *schedule, const Stage *stage, LibraryMatch *match);
