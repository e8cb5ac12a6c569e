#include "compiler/ir/syntax.h"

#include "compiler/ir/printable.h"

Syntax *syntax_create(Arena *arena, SyntaxKind kind, Location location) {
  Syntax node = {.kind = kind, .location = location};
  return arena_copy(arena, &node, 1, sizeof node);
}

Syntax *syntax_append(Arena *arena, Syntax *parent, const Syntax *child) {
  VECTOR_PUSH(arena, parent->children, child);
  if (child)
    parent->height = MAX(parent->height, child->height + 1);
  return parent;
}

const char *syntax_kind_name(SyntaxKind kind) {
#define SYNTAX_KIND_NAME(constant, name) name,
  static const char *const NAMES[] = {SYNTAX_KINDS(SYNTAX_KIND_NAME)};
  return NAMES[kind];
}

bool syntax_equal(const Syntax *a, const Syntax *b) {
  if (!a || !b)
    return a == b;
  bool equal =
      a->kind == b->kind && g_strcmp0(a->text, b->text) == 0 && a->children.count == b->children.count;
  for (int i = 0; equal && i < a->children.count; i++)
    equal = syntax_equal(syntax_child(a, i), syntax_child(b, i));
  return equal;
}

// Escapes as both C and Graphviz read it, and leaves printable UTF-8 alone.
static void print_label(GString *out, const Syntax *node) {
  g_string_append(out, syntax_kind_name(node->kind));
  if (!node->text)
    return;
  g_autoptr(GString) text = g_string_new(node->text);
  g_string_replace(text, "\\", "\\\\", 0);
  g_string_replace(text, "\"", "\\\"", 0);
  g_string_replace(text, "\n", "\\n", 0);
  g_autofree char *shown = printable_lines(text->str);
  g_string_append_printf(out, " %s", shown);
}

static void print_indented(GString *out, const Syntax *node, int depth) {
  g_string_append_printf(out, "%*s", 2 * depth, "");
  if (!node) {
    g_string_append(out, "(omitted)\n");
    return;
  }
  print_label(out, node);
  g_string_append_printf(out, "  @%d:%d\n", node->location.line, location_column(node->location));
  for (int i = 0; i < node->children.count; i++)
    print_indented(out, syntax_child(node, i), depth + 1);
}

void syntax_print_text(GString *out, const Syntax *root) {
  print_indented(out, root, 0);
}

// Numbers the subtree's nodes from `number` on, and gives the first number that is still free.
static int print_dot_subtree(GString *out, const Syntax *node, int number) {
  g_string_append_printf(out, "  n%d [label=\"", number);
  print_label(out, node);
  g_string_append(out, "\"];\n");
  int next = number + 1;
  for (int i = 0; i < node->children.count; i++)
    if (syntax_child(node, i)) {
      g_string_append_printf(out, "  n%d -> n%d;\n", number, next);
      next = print_dot_subtree(out, syntax_child(node, i), next);
    }
  return next;
}

void syntax_print_dot(GString *out, const Syntax *root) {
  g_string_append(out, "digraph syntax {\n  ordering=out;\n  node [shape=box];\n");
  print_dot_subtree(out, root, 0);
  g_string_append(out, "}\n");
}

json_t *syntax_to_json(const Syntax *root) {
  if (!root)
    return json_null();
  json_t *children = root->children.count ? json_array() : NULL;
  for (int i = 0; i < root->children.count; i++)
    json_array_append_new(children, syntax_to_json(syntax_child(root, i)));
  return json_pack("{s:s, s:s*, s:i, s:i, s:o*}", "kind", syntax_kind_name(root->kind), "text", root->text,
                   "line", root->location.line, "column", location_column(root->location), "children",
                   children);
}
