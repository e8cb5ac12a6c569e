// Messages that point into source text.
#pragma once

#include "compiler/ir/source.h"

// Appends "file:line:column: label: message", the line itself and a caret, with no final newline.
void diagnostic_print(GString *out, Location location, const char *label, const char *message);

// Sets a source error and returns false.
bool diagnose(GError **error, Location location, const char *format, ...) G_GNUC_PRINTF(3, 4);

// The search for what a misspelt name was meant to be. Begin with {.wanted = name}.
typedef struct {
  const char *wanted;
  const char *best; // NULL while no candidate is close enough
  int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);

// "; did you mean 'best'?", or "".
const char *suggestion_text(Arena *arena, const Suggestion *suggestion);
