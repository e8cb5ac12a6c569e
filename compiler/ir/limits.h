// What a program may ask of the compiler. docs/safety.md lists these, with those of a tensor in shape.h.
#pragma once

enum {
  MAX_FILES = 1000,
  MAX_SOURCE_BYTES = 4 << 20, // of all a program's files together
  MAX_NAME_BYTES = 255,
  MAX_STRING_BYTES = 64 * 1024,
  MAX_SYNTAX_HEIGHT = 400, // so whatever walks a tree may recurse
  MAX_NAMES = 1000,        // in one scope, record or list of arguments; and imports in one file
  MAX_STAGES = 100,
  MAX_ITERATES = 1000, // in one graph
  MAX_LIST_WEIGHT = 1000 * 1000,
  MAX_LIST_NESTING = 32,
  MAX_DEPTH = 1000,
  MAX_PATH_BYTES = 1024,
  // These two keep the longest road to a refusal to about a second.
  MAX_NODES = 500 * 1000,
#ifdef NSM_FUZZING
  MAX_EFFORT = 200 * 1000, // or a fuzzer would spend its time in long loops
#else
  MAX_EFFORT = 10 * 1000 * 1000,
#endif
};

// Of one graph's products. Sums of costs then stay far from the end of 64 bits.
#define MAX_FLOPS 1e17
