// The notation that einsum and rearrange share: "b n (h d), ... d -> b h n".
#pragma once

#include "compiler/frontend/tensor.h"

enum { MAX_TERM_WORDS = 2 * MAX_RANK };

// The axes of one tensor.
typedef struct {
  const char *word[MAX_TERM_WORDS]; // a name or "..."; no two are the same
  int axis[MAX_TERM_WORDS];         // words in parentheses share an axis, and "1" and "()" have none
  int word_count, axis_count;
  bool has_ellipsis, ellipsis_grouped, has_groups;
  const char *text;
} Term;

typedef struct {
  VECTOR(Term) inputs;
  Term output;
} Pattern;

Pattern parse_pattern(Elaborator *self, const char *text);

// The word's position in the term, or -1.
int term_find(const Term *term, const char *word);

void term_append(Elaborator *self, Term *term, const char *word, int axis);

// How many axes "..." covers when the term describes the tensor; fails if the ranks disagree.
int term_fit(Elaborator *self, const Term *term, const Tensor *tensor);

// Replaces "..." with `count` words. They are numbered from the right, so that terms line up as in
// broadcasting.
Term term_expand(Elaborator *self, const Term *term, int count);

// Whether the word came from "...".
bool is_ellipsis_word(const char *word);
