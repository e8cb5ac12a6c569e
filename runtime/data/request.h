// The arguments of a call such as `file(...)` or `generate(...)`, read into C variables through a table.
#pragma once

#include "compiler/frontend/module.h"

typedef struct {
  const char *expected; // completes "`name` must be ..."
  bool (*read)(const json_t *value, void *target);
} OptionType;

extern const OptionType OPTION_POSITIVE;      // double
extern const OptionType OPTION_COUNT;         // int64_t, from 1
extern const OptionType OPTION_COUNT_OR_NONE; // the same; none is 0
extern const OptionType OPTION_SEED;          // int64_t, from 0
extern const OptionType OPTION_FLAG;          // bool
extern const OptionType OPTION_TEXT;          // char *, which replaces and frees the old one
extern const OptionType OPTION_TEXT_OR_NONE;  // the same; none is NULL
extern const OptionType OPTION_NAME;          // the same; none is empty
extern const OptionType OPTION_NAMES;         // GStrv, likewise, from a string or a list; none is empty
extern const OptionType OPTION_GRID;          // Shape, from a size or a list of sizes

typedef struct {
  const char *name;
  const OptionType *type;
  void *target; // holds the default
} Option;

// `options` is in positional order and ends with a zeroed entry.
bool request_read(const Request *request, const Option *options, GError **error);

// Sets a diagnostic at the request's place and returns false.
bool request_fail(const Request *request, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
