// The front end: a .nsm file with its imports, and the graphs that it describes.
#pragma once

#include "compiler/compile.h"
#include "compiler/frontend/data_facts.h"
#include "compiler/frontend/sampler.h"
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

// The call in a `data` declaration, `file(...)` or `generate(...)`, which the runtime gives meaning to. The
// module owns it.
typedef struct {
  const char *function;
  const json_t *positional; // an array of numbers, strings, booleans, nulls and arrays
  const json_t *named;      // an object of the same
  const char *place;        // "file:line:column", to begin an error message with
} Request;

// The file's `data` declaration, or NULL.
const Request *module_data(const Module *module);

// How a stage chooses the weights that it hands on. Each is 0 if it is not given.
typedef struct {
  int64_t interval; // the steps between validations
  int64_t patience; // the validations in a row that may fail to beat the best
  double decay;     // of the running average, whose variables are AVERAGE_PREFIX
} Selection;

// One `train` declaration.
typedef struct {
  const char *name; // "train" if it has none
  int64_t batch;
  int64_t steps, epochs; // exactly one of them is not 0
  Sampler sampler;
  Selection selection;
} TrainingStage;

int module_stage_count(const Module *module);
const char *module_stage_name(const Module *module, int stage);

// How a model moves a state in time: by which of these it declares.
typedef enum {
  DYNAMICS_NONE,
  DYNAMICS_ANY_TIME, // predict(u0, t)
  DYNAMICS_STEPS,    // advance(u)
  DYNAMICS_FRAMES,   // predict_frames(u0, t)
} Dynamics;

Dynamics module_dynamics(const Module *module);
// Whether the file has this entry point: one of those three, "encode", "decode" or "forward".
bool module_declares(const Module *module, const char *entry);

// Sets facts->use.latent, which the graphs below need if the file declares `encode`.
bool module_find_latent(Module *module, DataFacts *facts, GError **error);

// Each function below returns a new graph for the caller to destroy, or NULL and a diagnostic.
// `facts` is NULL if and only if the file declares no data.

// One step of a stage: it assigns OUTPUT_LOSS, the trained parameters, the optimiser's state and CLOCK_STEP.
Graph *module_training_step(Module *module, const DataFacts *facts, int stage, TrainingStage *settings,
                            GError **error);

// These three map `batch` samples from INPUT_START to OUTPUT_PREDICTION. The prediction acts on latents if
// the file declares `encode`, which the first two need. That of `advance` also assigns INPUT_START for the
// next step.
Graph *module_encoding(Module *module, const DataFacts *facts, int64_t batch, GError **error);
Graph *module_decoding(Module *module, const DataFacts *facts, int64_t batch, GError **error);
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
