// What our files and reports need beyond jansson.
#pragma once

#include "compiler/ir/shape.h"

#include <jansson.h>

typedef json_t JsonValue; // for g_autoptr
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonValue, json_decref)

// A new reference.
json_t *shape_to_json(Shape shape);

// Null unless it is finite. A new reference.
json_t *number_or_null(double number);

// As json_dumps, for the caller to free with g_string_free.
GString *json_to_text(const json_t *value, size_t flags);
