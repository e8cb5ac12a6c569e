// einsum: the operands are contracted in pairs from the left, and an axis is summed as soon as nothing after
// it has its name.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/builtins/pattern.h"

#include <inttypes.h>

enum { MAX_OPERANDS = 64 };

// A tensor with one word for each axis.
typedef struct {
  Tensor tensor;
  Term term;
} Factor;

typedef struct {
  Factor *factors;
  int count;
  Term output;
} Einsum;

static int64_t word_size(const Factor *factor, const char *word) {
  int axis = term_find(&factor->term, word);
  return axis < 0 ? 0 : factor->tensor.axes.shape.size[axis];
}

// The first factor in which the word is longest, or NULL.
static const Factor *widest_factor(const Einsum *einsum, const char *word) {
  const Factor *widest = NULL;
  for (int i = 0; i < einsum->count; i++)
    if (word_size(&einsum->factors[i], word) > (widest ? word_size(widest, word) : 0))
      widest = &einsum->factors[i];
  return widest;
}

static Einsum read_einsum(Elaborator *self, const BuiltinCall *call) {
  const char *text = expect_string(self, call->given[0], "the pattern");
  Pattern pattern = parse_pattern(self, text);
  if (pattern.inputs.count != call->rest.count)
    fail(self, "\"%s\" describes %d operands, but einsum was given %d", text, pattern.inputs.count,
         call->rest.count);
  if (call->rest.count > MAX_OPERANDS)
    fail(self, "einsum takes at most %d operands", MAX_OPERANDS);
  Einsum einsum = {.factors = ARENA_NEW(self->arena, Factor, call->rest.count), .count = call->rest.count};
  bool has_groups = pattern.output.has_groups;
  for (int i = 0; i < einsum.count; i++)
    has_groups |= pattern.inputs.items[i].has_groups;
  if (has_groups)
    fail(self, "einsum takes only names and '...'; rearrange splits, merges and adds axes");
  int ellipsis_rank = 0;
  for (int i = 0; i < einsum.count; i++) {
    Tensor tensor = expect_tensor(self, call->rest.items[i].value, "an operand of einsum");
    int covered = term_fit(self, &pattern.inputs.items[i], &tensor);
    einsum.factors[i] = (Factor){tensor, term_expand(self, &pattern.inputs.items[i], covered)};
    ellipsis_rank = MAX(ellipsis_rank, covered);
  }
  einsum.output = term_expand(self, &pattern.output, ellipsis_rank);
  for (int i = 0; i < einsum.output.word_count; i++)
    if (!widest_factor(&einsum, einsum.output.word[i]))
      fail(self, "'%s' is in the result of \"%s\" but in no operand", einsum.output.word[i], text);
  return einsum;
}

static Factor without_axes(Elaborator *self, const Factor *factor, Mask axes) {
  Factor result = {drop_axes(self, factor->tensor, axes), {.text = factor->term.text}};
  for (int axis = 0; axis < factor->term.word_count; axis++)
    if (!mask_has(axes, axis))
      term_append(self, &result.term, factor->term.word[axis], result.term.word_count);
  return result;
}

// The axes of size 1 under "..." that broadcast. To a contraction, that is the same as not being there.
static Mask stretched_axes(Elaborator *self, const Einsum *einsum, const Factor *factor) {
  Mask stretched = 0;
  for (int axis = 0; axis < factor->term.word_count; axis++) {
    const char *word = factor->term.word[axis];
    const Factor *widest = widest_factor(einsum, word);
    int64_t size = factor->tensor.axes.shape.size[axis];
    if (size == word_size(widest, word))
      continue;
    if (size != 1 || !is_ellipsis_word(word))
      fail(self, "'%s' is %" PRId64 " in \"%s\", which is %s, but %" PRId64 " in \"%s\", which is %s",
           is_ellipsis_word(word) ? "..." : word, size, factor->term.text,
           axes_text(self, &factor->tensor.axes), word_size(widest, word), widest->term.text,
           axes_text(self, &widest->tensor.axes));
    stretched |= mask_of(axis);
  }
  return stretched;
}

static bool needed_after(const Einsum *einsum, int factor, const char *word) {
  for (int i = factor + 1; i < einsum->count; i++)
    if (term_find(&einsum->factors[i].term, word) >= 0)
      return true;
  return term_find(&einsum->output, word) >= 0;
}

// The words of both factors, each once: its position is its label.
static Term joint_words(Elaborator *self, const Factor *a, const Factor *b) {
  Term words = a->term;
  for (int axis = 0; axis < b->term.word_count; axis++)
    if (term_find(&words, b->term.word[axis]) < 0)
      term_append(self, &words, b->term.word[axis], words.word_count);
  if (words.word_count > MAX_LABELS)
    fail(self, "one product may have at most %d different axes, not %d", MAX_LABELS, words.word_count);
  return words;
}

static const int *labels_of(Elaborator *self, const Term *term, const Term *words) {
  int *labels = ARENA_NEW(self->arena, int, term->word_count);
  for (int axis = 0; axis < term->word_count; axis++)
    labels[axis] = term_find(words, term->word[axis]);
  return labels;
}

static const char *word_name(const Factor *factor, const char *word) {
  int axis = term_find(&factor->term, word);
  return axis < 0 ? NULL : factor->tensor.axes.name[axis];
}

// The product of all the factors up to number `index`, given that of those before it.
static Factor contract(Elaborator *self, const Einsum *einsum, const Factor *a, int index) {
  const Factor *b = &einsum->factors[index];
  Term words = joint_words(self, a, b);
  const Term *order = index + 1 == einsum->count ? &einsum->output : &words;
  Factor result = {.term.text = einsum->output.text};
  for (int i = 0; i < order->word_count; i++) {
    const char *word = order->word[i];
    if (!needed_after(einsum, index, word))
      continue;
    append_axis(self, &result.tensor.axes, MAX(word_size(a, word), word_size(b, word)),
                word_name(a, word) ? word_name(a, word) : word_name(b, word));
    term_append(self, &result.term, word, result.term.word_count);
  }
  check_shape(self, &result.tensor.axes);
  result.tensor.node = op_einsum(self->graph, a->tensor.node, labels_of(self, &a->term, &words),
                                 b->tensor.node, labels_of(self, &b->term, &words),
                                 labels_of(self, &result.term, &words), result.term.word_count);
  return result;
}

static Tensor sum_and_permute(Elaborator *self, Factor factor, const Term *output) {
  Mask summed = 0;
  for (int axis = 0; axis < factor.term.word_count; axis++)
    if (term_find(output, factor.term.word[axis]) < 0)
      summed |= mask_of(axis);
  factor.tensor = tensor_of(self, op_reduce(self->graph, COMBINE_SUM, factor.tensor.node, summed),
                            factor.tensor.axes.name);
  factor = without_axes(self, &factor, summed);
  return permute_tensor(self, factor.tensor, labels_of(self, output, &factor.term));
}

Value builtin_einsum(Elaborator *self, const BuiltinCall *call) {
  Einsum einsum = read_einsum(self, call);
  spend(self, (int64_t)einsum.count * MAX_TERM_WORDS);
  if (einsum.count == 1)
    return tensor_value(self, sum_and_permute(self, einsum.factors[0], &einsum.output));
  Mask stretched[MAX_OPERANDS] = {0};
  for (int i = 0; i < einsum.count; i++)
    stretched[i] = stretched_axes(self, &einsum, &einsum.factors[i]);
  for (int i = 0; i < einsum.count; i++)
    einsum.factors[i] = without_axes(self, &einsum.factors[i], stretched[i]);
  Factor product = einsum.factors[0];
  for (int i = 1; i < einsum.count; i++)
    product = contract(self, &einsum, &product, i);
  return tensor_value(self, product.tensor);
}
