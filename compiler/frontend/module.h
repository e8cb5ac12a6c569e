// The front end: a .nsm file with its imports, and the graphs that it describes.
#pragma once

#include "compiler/compile.h"
#include "compiler/ir/error.h"

#include <jansson.h>

typedef struct Module Module;

// Parses the file and its imports, and evaluates its constants. `defines` is a NULL-terminated list of
// "name=value", or NULL; each overrides a `const` of that file.
Module *module_open(const char *path, const char *const *defines, GError **error);

// Everything that module_restore needs to make the same module with no file at hand: the text of the file
// and of all its imports, the library's included, and the value of each constant. A new reference.
json_t *module_save(const Module *module);
Module *module_restore(const json_t *saved, GError **error);

void module_destroy(Module *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_destroy)

bool module_dump_syntax(const Module *module, DumpFormat format, GString *out, GError **error);

// A call that the runtime gives meaning to: `file(...)` or `generate(...)` in a `data` declaration, or a
// sampler such as `runs.pairs(...)`. The module owns it.
typedef struct {
  const char *function;
  const json_t *positional; // an array of numbers, strings, booleans, nulls and arrays
  const json_t *named;      // an object of the same
  const char *place;        // "file:line:column", to begin an error message with
} Request;

// The file's `data` declaration, or NULL.
const Request *module_data(const Module *module);

typedef enum {
  POINTS_GRID,   // the product of one vector of coordinates for each axis
  POINTS_SHARED, // scattered, and the same for every trajectory
  POINTS_OWN,    // scattered, and each trajectory has its own
} PointsKind;

// What a model may know of its data when it is compiled.
typedef struct {
  Shape grid; // the space axes; scattered points lie along one, which is padded
  int64_t channels;
  PointsKind points;
  int dimensions;     // of scattered points
  int64_t parameters; // the numbers that belong to each trajectory
} DataFacts;

static inline int space_dimensions(DataFacts facts) {
  return facts.points == POINTS_GRID ? facts.grid.rank : facts.dimensions;
}

// What it may read of its data when it runs: state variables, which the runtime fills.
#define DATA_MEAN "data.mean"         // [channels], of the training split
#define DATA_STD "data.std"           // [channels], never zero
#define DATA_GRID "data.grid"         // [...grid, space axes], the coordinates of each point
#define DATA_DURATION "data.duration" // a scalar: the longest lead time that training draws

// The sampler `pairs` and the declaration `predict` share these, in physical units.
#define INPUT_START "input.u"                 // [batch, ...grid, channels]
#define INPUT_LEAD_TIME "input.t"             // [batch], counted from the start
#define INPUT_TARGET "input.target"           // as the start; training only
#define OUTPUT_PREDICTION "output.prediction" // as the start
#define OUTPUT_LOSS "output.loss"             // a scalar

// One `train` declaration.
typedef struct {
  const char *name; // "train" if it has none
  int64_t batch;
  int64_t steps, epochs; // exactly one of them is not 0
  Request sampler;
} TrainingStage;

int module_stage_count(const Module *module);
bool module_has_prediction(const Module *module);
bool module_has_entry(const Module *module); // `forward` or `predict`

// Each function below returns a new graph for the caller to destroy, or NULL and a diagnostic.
// `facts` is NULL if and only if the file declares no data.

// One step of a stage: it assigns OUTPUT_LOSS, the trained parameters, the optimiser's state and CLOCK_STEP.
Graph *module_training_step(Module *module, const DataFacts *facts, int stage, TrainingStage *settings,
                            GError **error);

// The `predict` declaration on `batch` samples: it assigns OUTPUT_PREDICTION.
Graph *module_prediction(Module *module, const DataFacts *facts, int64_t batch, GError **error);

typedef struct {
  const char *name; // without "input."
  Shape shape;
} EntryInput;

typedef enum { ENTRY_OUTPUTS, ENTRY_OUTPUTS_AND_GRADIENTS } EntryMode;

// The file's entry point, `forward` or else `predict`, on inputs matched to its arguments by name. A record
// gives "output.FIELD" for each field, a tensor OUTPUT_PREDICTION. The gradients are "grad.PATH", of
// OUTPUT_LOSS, for every parameter. If `inputs` is NULL, the arguments' annotations must give the shapes.
Graph *module_entry(Module *module, const DataFacts *facts, const EntryInput *inputs, int input_count,
                    EntryMode mode, GError **error);

// One instance that was called while the module built its latest graph.
typedef struct {
  const char *path;           // as in Origin.scope; "" for a file's only model
  const char *block;          // "Linear"
  int depth;                  // 0 for a model
  const char *input, *output; // of its first call, with dimension names: "[batch: 32, 128, width: 16]"
  int64_t parameters;         // this and the next two include its children
  int64_t flops;              // of the contractions in its forward pass
  int64_t activation_bytes;   // of its results
} BlockSummary;

// In the order of first calls; good until the module builds another graph.
const BlockSummary *module_blocks(const Module *module, int *count);
