// The command line: the options that commands share, and the parser of each command's own.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/engine.h"

typedef enum {
  TAKES_DEFINES = 1 << 0, // -D
  TAKES_DATA = 1 << 1,    // --data, and the options that describe its layout
  TAKES_DEVICE = 1 << 2,  // --device, --precision
  TAKES_THREADS = 1 << 3,
  TAKES_SEED = 1 << 4,
  TAKES_OUTPUT = 1 << 5,   // -o
  TAKES_TENSORS = 1 << 6,  // --tensors
  TAKES_SWITCHES = 1 << 7, // --no-fuse, --switch-off
  TAKES_JSON = 1 << 8,
  TAKES_FORCE = 1 << 9,
  TAKES_GRAPH = 1 << 10,
  TAKES_LAYOUT = 1 << 11, // those options of TAKES_DATA, without --data
  TAKES_TRAINING = 1 << 12,
  TAKES_OPERANDS = 1 << 13, // one or more
  TAKES_ENGINE = TAKES_DEVICE | TAKES_THREADS | TAKES_SEED,
} SharedOptions;

// Paths and names are kept as the bytes that were typed. Whatever was not given is zero.
typedef struct {
  char *operand; // the first
  GStrv operands;
  char *output, *data, *tensors, *graph, *from;
  GStrv defines;
  char *fields, *axes, *time, *coordinates, *parameters, *statics, *initial;
  EngineOptions engine;
  int seed, checkpoint_steps;
  double checkpoint_minutes, minutes, rank_timeout;
  gboolean json, force, resume;
} Settings;

void settings_clear(Settings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Settings, settings_clear)

typedef struct Command Command;
struct Command {
  const char *name;
  const char *usage; // what follows the name; NULL if it takes no operand
  const char *summary;
  SharedOptions takes;
  // `arguments` begins with the last word of the command's name.
  bool (*run)(const Command *command, char **arguments, GError **error);
};

// `own` is the command's further options, or NULL. With --help it prints and exits.
bool settings_parse(Settings *settings, const Command *command, const GOptionEntry *own, char **arguments,
                    GError **error);

// As fail_with, for a wrong command line.
bool fail_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Sets `choice` to the place of `word` among the `|`-separated choices; leaves it alone if `word` is NULL.
bool parse_choice(const char *option, const char *word, const char *choices, int *choice, GError **error);

// For the commands that run nothing, and so compile for the CPU unless told otherwise.
bool settings_compile_options(const Settings *settings, CompileOptions *options, GError **error);

// Puts --fields, --axes and the like in place of the layout's own.
void settings_override_layout(const Settings *settings, Layout *layout);

// Checks that a file can be written, and is none of the inputs or `other_input`, which may be NULL.
bool settings_check_output(const Settings *settings, const char *path, const char *other_input,
                           GError **error);

// Checks that a file is none of those that the data set was read from, and warns if it would become one.
bool check_output_spares(const Dataset *dataset, const char *path, GError **error);
