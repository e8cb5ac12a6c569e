#include "compiler/frontend/elaborator.h"

#include <inttypes.h>
#include <math.h>

enum { LONGEST_DESCRIPTION = 120 };

static const List *make_list(Elaborator *self, const char *const *names, const Value *items, int count) {
  int64_t weight = count;
  int nesting = 0;
  for (int i = 0; i < count; i++)
    if (has_items(items[i])) {
      weight += items[i].list->weight;
      nesting = MAX(nesting, items[i].list->nesting);
    }
  if (weight > MAX_LIST_WEIGHT)
    fail(self, "a list may hold at most %d items", MAX_LIST_WEIGHT);
  if (nesting == MAX_LIST_NESTING)
    fail(self, "lists and records may be nested at most %d deep", MAX_LIST_NESTING);
  spend(self, count);
  return arena_copy(self->arena, &(List){items, names, count, (int)weight, nesting + 1}, 1, sizeof(List));
}

Value list_value(Elaborator *self, const Value *items, int count) {
  return (Value){.kind = VALUE_LIST, .list = make_list(self, NULL, items, count)};
}

Value record_value(Elaborator *self, const char *const *names, const Value *items, int count) {
  return (Value){.kind = VALUE_RECORD, .list = make_list(self, names, items, count)};
}

const Value *record_field(const List *record, const char *name) {
  for (int i = 0; i < record->count; i++)
    if (g_str_equal(record->names[i], name))
      return &record->items[i];
  return NULL;
}

bool is_true(Elaborator *self, Value value) {
  if (value.kind == VALUE_TENSOR)
    fail(self,
         "a condition must be known at compile time, but this is %s; to choose element by element, use "
         "select(condition, a, b)",
         describe_value(self, value));
  if (value.kind == VALUE_LIST)
    return value.list->count > 0;
  return is_numeric(value) ? value.number != 0 : value.kind != VALUE_NONE;
}

static bool items_equal(Elaborator *self, const List *a, const List *b) {
  if (a->count != b->count)
    return false;
  for (int i = 0; i < a->count; i++) {
    spend_on_search(self, a->names ? b->count : 0);
    const Value *other = a->names ? record_field(b, a->names[i]) : &b->items[i];
    if (!other || !values_equal(self, a->items[i], *other))
      return false;
  }
  return true;
}

bool values_equal(Elaborator *self, Value a, Value b) {
  spend(self, 1);
  if (is_numeric(a) && is_numeric(b))
    return a.number == b.number;
  if (a.kind != b.kind)
    return false;
  switch (a.kind) {
  case VALUE_TENSOR:
    fail(self, "lists and records of tensors cannot be compared at compile time");
  case VALUE_STRING:
    spend_on_text(self, a.string);
    return g_str_equal(a.string, b.string);
  case VALUE_LIST:
  case VALUE_RECORD:
    return items_equal(self, a.list, b.list);
  case VALUE_FUNCTION:
  case VALUE_BLOCK:
    return a.definition == b.definition && a.scope == b.scope;
  case VALUE_BUILTIN:
  case VALUE_SAMPLER:
  case VALUE_DATA_SET:
    return a.builtin == b.builtin && a.encoded == b.encoded;
  case VALUE_INSTANCE:
    return a.instance == b.instance;
  case VALUE_MODULE:
    return a.module == b.module;
  default:
    return true;
  }
}

// ---- Text

static void print_axes(GString *out, const Axes *axes) {
  g_string_append_c(out, '[');
  for (int axis = 0; axis < axes->shape.rank; axis++) {
    const char *name = axes->name[axis];
    g_string_append_printf(out, "%s%s%s%" PRId64, axis ? ", " : "", name ? name : "", name ? ": " : "",
                           axes->shape.size[axis]);
  }
  g_string_append_c(out, ']');
}

static void print_value(GString *out, Value value);

static void print_items(GString *out, const List *list) {
  g_string_append_c(out, list->names ? '{' : '[');
  for (int i = 0; i < list->count && out->len <= MAX_STRING_BYTES; i++) {
    const char *quote = list->items[i].kind == VALUE_STRING ? "\"" : "";
    g_string_append_printf(out, "%s%s%s%s", i ? ", " : "", list->names ? list->names[i] : "",
                           list->names ? " = " : "", quote);
    print_value(out, list->items[i]);
    g_string_append(out, quote);
  }
  g_string_append_c(out, list->names ? '}' : ']');
}

static void print_value(GString *out, Value value) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  switch (value.kind) {
  case VALUE_NONE:
    g_string_append(out, "none");
    break;
  case VALUE_BOOL:
    g_string_append(out, value.number != 0 ? "true" : "false");
    break;
  case VALUE_NUMBER:
    g_string_append(out, g_ascii_formatd(digits, sizeof digits, "%.15g", value.number + 0.0));
    break;
  case VALUE_STRING:
    g_string_append(out, value.string);
    break;
  case VALUE_LIST:
  case VALUE_RECORD:
    print_items(out, value.list);
    break;
  case VALUE_TENSOR:
    print_axes(out, &value.tensor->axes);
    break;
  case VALUE_FUNCTION:
  case VALUE_BLOCK:
    g_string_append(out, definition_name(value.definition));
    break;
  case VALUE_BUILTIN:
  case VALUE_SAMPLER:
    g_string_append(out, value.builtin->name);
    break;
  case VALUE_INSTANCE:
    g_string_append(out, value.instance->block->text);
    break;
  case VALUE_MODULE:
    g_string_append(out, value.module->source->name);
    break;
  case VALUE_DATA_SET:
    g_string_append(out, value.encoded ? "encoded data" : "data");
    break;
  case VALUE_CASE:
    g_string_append(out, "case");
    break;
  }
}

const char *value_text(Elaborator *self, Value value) {
  g_autoptr(GString) out = g_string_new(NULL);
  print_value(out, value);
  return arena_printf(self->arena, "%s", out->str);
}

const char *axes_text(Elaborator *self, const Axes *axes) {
  g_autoptr(GString) out = g_string_new(NULL);
  print_axes(out, axes);
  return arena_printf(self->arena, "%s", out->str);
}

const char *describe_value(Elaborator *self, Value value) {
  static const char *const INTRODUCTIONS[] = {
      [VALUE_NONE] = "",
      [VALUE_BOOL] = "",
      [VALUE_NUMBER] = "the number ",
      [VALUE_STRING] = "the string ",
      [VALUE_LIST] = "the list ",
      [VALUE_RECORD] = "the record ",
      [VALUE_TENSOR] = "a tensor ",
      [VALUE_FUNCTION] = "the function ",
      [VALUE_BUILTIN] = "the function ",
      [VALUE_BLOCK] = "the block ",
      [VALUE_INSTANCE] = "an instance of ",
      [VALUE_MODULE] = "the module ",
      [VALUE_DATA_SET] = "the ",
      [VALUE_SAMPLER] = "the sampler ",
      [VALUE_CASE] = "the ",
  };
  const char *text = value_text(self, value), *quote = value.kind == VALUE_STRING ? "\"" : "";
  if (g_utf8_strlen(text, -1) > LONGEST_DESCRIPTION)
    text = arena_printf(self->arena, "%.*s...",
                        (int)(g_utf8_offset_to_pointer(text, LONGEST_DESCRIPTION) - text), text);
  return arena_printf(self->arena, "%s%s%s%s", INTRODUCTIONS[value.kind], quote, text, quote);
}

// ---- Expectations

int64_t expect_integer(Elaborator *self, Value value, const char *what) {
  if (value.kind != VALUE_NUMBER || value.number != floor(value.number))
    fail(self, "%s must be a whole number, not %s", what, describe_value(self, value));
  if (fabs(value.number) > (double)MAX_ELEMENTS)
    fail(self, "%s is too large: %s is beyond the limit of %" PRId64, what, value_text(self, value),
         MAX_ELEMENTS);
  return (int64_t)value.number;
}

int64_t expect_at_least(Elaborator *self, Value value, int64_t least, const char *what) {
  int64_t integer = expect_integer(self, value, what);
  if (integer < least)
    fail(self, "%s must be at least %" PRId64 ", not %" PRId64, what, least, integer);
  return integer;
}

const char *expect_string(Elaborator *self, Value value, const char *what) {
  if (value.kind != VALUE_STRING)
    fail(self, "%s must be a string, not %s", what, describe_value(self, value));
  return value.string;
}

const List *expect_list(Elaborator *self, Value value, const char *what) {
  if (value.kind != VALUE_LIST)
    fail(self, "%s must be a list, not %s", what, describe_value(self, value));
  return value.list;
}
