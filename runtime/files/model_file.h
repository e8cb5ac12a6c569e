// A trained model in one safetensors file: its weights, what it knows of its data, and in the metadata its
// source and how it is evaluated. docs/commands.md describes the format.
#pragma once

#include "runtime/data/protocol.h"
#include "runtime/data/provenance.h"
#include "runtime/files/tensors.h"
#include "runtime/prediction/timeline.h"

enum { MODEL_FORMAT_VERSION = 1 };
#define MODEL_FILE_NAME "model.safetensors"

// The path itself, or the model file in it if it is a folder. The caller frees it.
char *model_file_in(const char *path);

typedef struct {
  Module *module;
  DataFacts facts;
  Layout layout;     // of the data that it was trained on
  Protocol protocol; // without the split
  Cadence cadence;
  const Provenance *provenance; // for writing only; NULL if the data came from no file
} ModelDescription;

// Adds metadata to the set, which has the parameters and the DATA_* variables. They must be finite.
bool model_file_write(const ModelDescription *description, TensorSet *set, const char *path, GError **error);

typedef struct {
  ModelDescription description;
  TensorSet *tensors; // the DATA_* of the training data are among them, in the shapes that the facts imply
} ModelFile;

ModelFile *model_file_read(const char *path, GError **error);
// Those of its "channels", "parameters" or "statics", as in "p (Pa), T (K)"; empty if the file has none. The
// caller frees them.
char *model_file_names(const ModelFile *model, const char *kind);
void model_file_destroy(ModelFile *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModelFile, model_file_destroy)
