// From source text to a syntax tree.
#pragma once

#include "compiler/ir/syntax.h"

// The tree lives in `arena`. NULL, and a diagnostic, at the first mistake.
const Syntax *parse_source(Arena *arena, const Source *source, GError **error);
