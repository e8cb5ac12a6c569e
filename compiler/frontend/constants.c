// Values that cross the front end's border as plain data: constants, their overrides, and requests.
#include "compiler/frontend/elaborator.h"

#include <math.h>
#include <string.h>

// Charges for the JSON of a value that is, in which shared items and strings are all copies.
static bool is_plain(Elaborator *self, Value value) {
  enum { JSON_EFFORT = 4 };
  spend(self, JSON_EFFORT);
  if (value.kind == VALUE_STRING)
    spend_on_text(self, value.string);
  if (value.kind != VALUE_LIST)
    return value.kind == VALUE_NONE || value.kind == VALUE_STRING ||
           (is_numeric(value) && isfinite(value.number));
  for (int i = 0; i < value.list->count; i++)
    if (!is_plain(self, value.list->items[i]))
      return false;
  return true;
}

static json_t *plain_to_json(Value value) {
  const double largest_exact = 0x1p53;
  switch (value.kind) {
  case VALUE_BOOL:
    return json_boolean(value.number != 0);
  case VALUE_NUMBER:
    if (value.number == floor(value.number) && fabs(value.number) <= largest_exact)
      return json_integer((json_int_t)value.number);
    return json_real(value.number);
  case VALUE_STRING:
    return json_string(value.string);
  case VALUE_LIST: {
    json_t *array = json_array();
    for (int i = 0; i < value.list->count; i++)
      json_array_append_new(array, plain_to_json(value.list->items[i]));
    return array;
  }
  default:
    return json_null();
  }
}

static Value json_to_value(Elaborator *self, const json_t *json) {
  if (json_is_boolean(json))
    return bool_value(json_is_true(json));
  if (json_is_number(json))
    return number_value(json_number_value(json));
  if (json_is_string(json))
    return string_value(json_string_value(json));
  if (!json_is_array(json))
    return NONE;
  Values items = {0};
  for (size_t i = 0; i < json_array_size(json); i++)
    VECTOR_PUSH(self->arena, items, json_to_value(self, json_array_get(json, i)));
  return list_value(self, items.items, items.count);
}

// ---- Overrides

static Value parse_word(char *word) {
  g_strstrip(word);
  // Python's spellings too, since the string "False" would count as true.
  if (g_str_equal(word, "true") || g_str_equal(word, "True"))
    return bool_value(true);
  if (g_str_equal(word, "false") || g_str_equal(word, "False"))
    return bool_value(false);
  if (g_str_equal(word, "none") || g_str_equal(word, "None"))
    return NONE;
  char *end;
  double number = g_ascii_strtod(word, &end);
  return *word && !*end && isfinite(number) ? number_value(number) : string_value(word);
}

// The value that the file itself gives the constant settles what a comma, or the lack of one, means.
static Value parse_override(Elaborator *self, const char *text, Value own) {
  char *copy = arena_printf(self->arena, "%s", text);
  if (own.kind == VALUE_STRING && strchr(text, ','))
    return string_value(copy);
  bool bracketed = *text == '[' && g_str_has_suffix(text, "]");
  if (!bracketed && own.kind != VALUE_LIST && !strchr(text, ','))
    return parse_word(copy);
  Values items = {0};
  const char *separators = bracketed ? "[,]" : ",";
  for (char *rest, *word = strtok_r(copy, separators, &rest); word; word = strtok_r(NULL, separators, &rest))
    VECTOR_PUSH(self->arena, items, parse_word(word));
  if (!bracketed && items.count == 1 && items.items[0].kind == VALUE_NONE)
    return NONE;
  return list_value(self, items.items, items.count);
}

static bool holds_string(Value value) {
  for (int i = 0; value.kind == VALUE_LIST && i < value.list->count; i++)
    if (holds_string(value.list->items[i]))
      return true;
  return value.kind == VALUE_STRING;
}

// A mistyped number or bool reads as a word, which would be true in a condition, or fail far from its cause.
static Value override_constant(Elaborator *self, const Syntax *declaration, const char *text, Value own) {
  Value value = parse_override(self, text, own);
  bool numbers = is_numeric(own) || (own.kind == VALUE_LIST && own.list->count > 0 &&
                                     is_numeric(own.list->items[0]) && !holds_string(own));
  if (numbers && holds_string(value))
    fail_at(self, declaration->location, "-D %s=%s: %s cannot replace %s", declaration->text, text,
            describe_value(self, value), describe_value(self, own));
  return value;
}

Value evaluate_constant(Elaborator *self, Scope *scope, const Syntax *declaration) {
  Module *module = self->module;
  if (scope->unit != module->units.main)
    return evaluate(self, scope, syntax_child(declaration, 0));
  const json_t *settled = json_object_get(module->constants, declaration->text);
  if (settled)
    return json_to_value(self, settled);
  Value value = evaluate(self, scope, syntax_child(declaration, 0));
  const char *override = json_string_value(json_object_get(module->defines, declaration->text));
  if (override)
    value = override_constant(self, declaration, override, value);
  if (is_plain(self, value))
    json_object_set_new(module->constants, declaration->text, plain_to_json(value));
  return value;
}

// ---- Requests

Request make_request(Elaborator *self, Scope *scope, const Syntax *call, const char *function) {
  Arguments arguments = evaluate_arguments(self, scope, syntax_child(call, 1));
  json_t *positional = json_array(), *named = json_object();
  json_array_append_new(self->module->requests, positional);
  json_array_append_new(self->module->requests, named);
  for (int i = 0; i < arguments.count; i++) {
    CallArgument argument = arguments.items[i];
    if (!is_plain(self, argument.value))
      fail_at(self, argument.location,
              "%s takes numbers, strings, true, false, none and lists of them, not %s", function,
              describe_value(self, argument.value));
    if (argument.name)
      json_object_set_new(named, argument.name, plain_to_json(argument.value));
    else
      json_array_append_new(positional, plain_to_json(argument.value));
  }
  return (Request){function, positional, named, location_place(self->module->units.arena, call->location)};
}
