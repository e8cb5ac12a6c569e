// Named float32 tensors on the host, on their way between a file and an engine.
#pragma once

#include "compiler/frontend/data_facts.h"
#include "runtime/engine.h"

#include <jansson.h>

typedef struct {
  const char *name;
  Shape shape;
  float *values;
} HostTensor;

typedef struct {
  Arena *arena;
  VECTOR(HostTensor) tensors;
  GHashTable *by_name;
  json_t *metadata; // an object of strings
} TensorSet;

TensorSet *tensors_create(void);
void tensors_destroy(TensorSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TensorSet, tensors_destroy)

// Adds a tensor under a new name, and gives its values, zeroed, for the caller to fill.
float *tensors_add(TensorSet *set, const char *name, Shape shape);
void tensors_add_copy(TensorSet *set, const char *name, const HostTensor *tensor);

// NULL if there is none.
const HostTensor *tensors_find(const TensorSet *set, const char *name);

// The format allows only strings in the metadata, so each entry is JSON text. The first takes the reference,
// and the second gives a new one, or NULL.
void tensors_set_entry(TensorSet *set, const char *key, json_t *value);
json_t *tensors_entry(const TensorSet *set, const char *key);

// The name of the first tensor that has a value which is not finite, or NULL.
const char *tensors_first_not_finite(const TensorSet *set);
bool tensors_check_finite(const TensorSet *set, GError **error);

// Each of these concerns the tensors whose names begin with `prefix`.
int tensors_count(const TensorSet *set, const char *prefix);
// The copies have the other prefix in its place.
void tensors_copy(TensorSet *to, const char *to_prefix, const TensorSet *set, const char *prefix);
bool tensors_send(const TensorSet *set, const char *prefix, Engine *engine, GError **error);
bool tensors_fetch(TensorSet *set, const char *prefix, Engine *engine, GError **error);

// Fails unless the set has each such variable of the graph, in its shape.
bool tensors_check_complete(const TensorSet *set, const char *prefix, const Graph *graph, GError **error);

// Fails if the set has such a tensor that the graph lacks.
bool tensors_check_used(const TensorSet *set, const char *prefix, const Graph *graph, GError **error);
