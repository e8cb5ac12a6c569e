// rearrange, as in einops: a reshape that gives each word an axis, a permutation, and a reshape that merges.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/builtins/pattern.h"

#include <inttypes.h>

// One axis for each word of the input, with the sizes that the call gives and 0 for the others.
static Axes given_sizes(Elaborator *self, const Term *input, Arguments sizes) {
  Axes words = {0};
  for (int i = 0; i < input->word_count; i++)
    append_axis(self, &words, 0, NULL);
  for (int i = 0; i < sizes.count; i++) {
    CallArgument size = sizes.items[i];
    int word = term_find(input, size.name);
    if (word < 0)
      fail_at(self, size.location, "there is no axis '%s' in \"%s\"", size.name, input->text);
    words.shape.size[word] = expect_at_least(self, size.value, 1, "a size");
    words.name[word] = size.value.dimension;
  }
  return words;
}

// Fills in the sizes of the words that make up one axis of x.
static void split_axis(Elaborator *self, const Term *input, const Axes *x, int axis, Axes *words) {
  Shape known = {0};
  int unknown = -1, members = 0, last = 0;
  for (int i = 0; i < input->word_count; i++) {
    if (input->axis[i] != axis)
      continue;
    members++;
    last = i;
    if (words->shape.size[i] > 0)
      known.size[known.rank++] = words->shape.size[i];
    else if (unknown >= 0)
      fail(self, "the sizes of '%s' and '%s' cannot both be inferred: give one, as in %s = 2",
           input->word[unknown], input->word[i], input->word[unknown]);
    else
      unknown = i;
  }
  int64_t size = x->shape.size[axis], product = shape_count(known);
  if (unknown >= 0 ? size % product != 0 : size != product)
    fail(self, "axis %d of %s does not fit \"%s\": its size must be %s%" PRId64, axis, axes_text(self, x),
         input->text, unknown >= 0 ? "a multiple of " : "", product);
  if (unknown >= 0)
    words->shape.size[unknown] = size / product;
  if (members == 1)
    words->name[last] = x->name[axis];
}

static Axes merge_axes(Elaborator *self, const Term *output, const Axes *words) {
  Axes merged = {0};
  for (int axis = 0; axis < output->axis_count; axis++) {
    int64_t size = 1;
    const char *name = NULL;
    for (int i = 0, members = 0; i < output->word_count; i++)
      if (output->axis[i] == axis) {
        size *= words->shape.size[i];
        name = members++ ? NULL : words->name[i];
      }
    append_axis(self, &merged, size, name);
  }
  return merged;
}

static void check_covered(Elaborator *self, const Term *term, const Term *other, const char *pattern) {
  for (int i = 0; i < term->word_count; i++)
    if (term_find(other, term->word[i]) < 0)
      fail(self, "'%s' is on only one side of \"%s\"", term->word[i], pattern);
}

Value builtin_rearrange(Elaborator *self, const BuiltinCall *call) {
  Tensor x = expect_tensor(self, call->given[0], "'x'");
  const char *text = expect_string(self, call->given[1], "the pattern");
  Pattern pattern = parse_pattern(self, text);
  const Term *written = &pattern.inputs.items[0];
  if (pattern.inputs.count != 1 || written->ellipsis_grouped)
    fail(self, "the left of \"%s\" must describe one tensor, with no '...' in parentheses", text);
  check_covered(self, written, &pattern.output, text);
  check_covered(self, &pattern.output, written, text);
  int covered = term_fit(self, written, &x);
  Term input = term_expand(self, written, covered), output = term_expand(self, &pattern.output, covered);

  Axes words = given_sizes(self, &input, call->rest);
  for (int axis = 0; axis < input.axis_count; axis++)
    split_axis(self, &input, &x.axes, axis, &words);
  int order[MAX_RANK] = {0};
  for (int i = 0; i < output.word_count; i++)
    order[i] = term_find(&input, output.word[i]);
  Tensor permuted = permute_tensor(self, reshape_tensor(self, x, &words), order);
  Axes merged = merge_axes(self, &output, &permuted.axes);
  return tensor_value(self, reshape_tensor(self, permuted, &merged));
}
