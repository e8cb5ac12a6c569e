#include "tools/viewer/graphviz.h"

#include <glib/gstdio.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  PIXELS_PER_INCH = 72,
  LOOSE_COLUMNS = 4,
  // Graphviz 2.43 crashes after about a hundred graphs in one process, though it lays out each of them alone.
  SKETCHES_PER_RUN = 50,
};

struct Sketchbook {
  GPtrArray *texts;    // of the sketches, in the DOT language
  GHashTable *numbers; // from a sketch's text
};

Sketchbook *sketchbook_create(void) {
  Sketchbook *book = g_new(Sketchbook, 1);
  *book = (Sketchbook){g_ptr_array_new_with_free_func(g_free),
                       g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
  return book;
}

void sketchbook_destroy(Sketchbook *book) {
  g_ptr_array_unref(book->texts);
  g_hash_table_unref(book->numbers);
  g_free(book);
}

// ---- Writing

static void print_inches(GString *out, const char *name, int pixels) {
  char number[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append_printf(out, " %s=%s", name,
                         g_ascii_formatd(number, sizeof number, "%.3f", (double)pixels / PIXELS_PER_INCH));
}

// Boxes that no arrow touches would all stand in one long row. Arrows that are never drawn stack them.
static void print_stacking(GString *out, const Sketch *sketch) {
  g_autofree bool *touched = g_new0(bool, sketch->boxes.count);
  for (int i = 0; i < sketch->arrows.count; i++)
    touched[sketch->arrows.items[i].from] = touched[sketch->arrows.items[i].to] = true;
  int above[LOOSE_COLUMNS] = {0};
  for (int i = 0, loose = 0; i < sketch->boxes.count; i++) {
    if (touched[i] || sketch->boxes.items[i].row != ROW_ANY)
      continue;
    if (loose >= LOOSE_COLUMNS)
      g_string_append_printf(out, "%d -> %d\n", above[loose % LOOSE_COLUMNS], i);
    above[loose++ % LOOSE_COLUMNS] = i;
  }
}

static void print_sketch(GString *out, const Sketch *sketch) {
  static const char *const RANKS[] = {[ROW_FIRST] = "source", [ROW_LAST] = "sink"};
  g_string_append(out, "digraph {\nnodesep=0.22 ranksep=0.32\nnode [shape=box fixedsize=true label=\"\"]\n"
                       "edge [arrowhead=none]\n");
  for (int i = 0; i < sketch->boxes.count; i++) {
    Box box = sketch->boxes.items[i];
    g_string_append_printf(out, "%d [", i);
    print_inches(out, "width", box.width);
    print_inches(out, "height", box.height);
    g_string_append(out, "]\n");
    if (box.row != ROW_ANY)
      g_string_append_printf(out, "{rank=%s %d}\n", RANKS[box.row], i);
  }
  for (int i = 0; i < sketch->arrows.count; i++)
    g_string_append_printf(out, "%d -> %d%s\n", sketch->arrows.items[i].from, sketch->arrows.items[i].to,
                           sketch->arrows.items[i].major ? " [weight=12]" : "");
  print_stacking(out, sketch);
  g_string_append(out, "}\n");
}

int sketchbook_add(Sketchbook *book, const Sketch *sketch) {
  g_autoptr(GString) text = g_string_new(NULL);
  print_sketch(text, sketch);
  const int *known = g_hash_table_lookup(book->numbers, text->str);
  if (known)
    return *known;
  int number = (int)book->texts->len;
  g_ptr_array_add(book->texts, g_strdup(text->str));
  g_hash_table_insert(book->numbers, book->texts->pdata[number], g_memdup2(&number, sizeof number));
  return number;
}

// ---- Reading the format `plain`, whose lengths are inches and whose y grows upwards

static double read_number(char **text) {
  return g_ascii_strtod(*text, text);
}

static json_int_t read_pixels(char **text) {
  return llround(read_number(text) * PIXELS_PER_INCH);
}

static void append_integer(json_t *array, json_int_t value) {
  json_array_append_new(array, json_integer(value));
}

static void read_point(char **text, json_t *array, const json_t *layout) {
  json_int_t height = json_integer_value(json_array_get(json_object_get(layout, "size"), 1));
  append_integer(array, read_pixels(text));
  append_integer(array, height - read_pixels(text));
}

static void read_size(char **text, json_t *array) {
  append_integer(array, read_pixels(text));
  append_integer(array, read_pixels(text));
}

// "graph SCALE WIDTH HEIGHT"
static json_t *read_heading(char *text) {
  json_t *size = json_array();
  read_number(&text);
  read_size(&text, size);
  return json_pack("{s:o, s:[], s:[]}", "size", size, "boxes", "arrows");
}

// "node NAME X Y WIDTH HEIGHT", in the order in which they were written
static void read_box(char *text, json_t *layout) {
  json_t *box = json_array();
  read_number(&text);
  read_point(&text, box, layout);
  read_size(&text, box);
  json_array_append_new(json_object_get(layout, "boxes"), box);
}

// "edge FROM TO COUNT X Y..."
static void read_arrow(char *text, json_t *layout) {
  json_t *arrow = json_array();
  append_integer(arrow, (json_int_t)read_number(&text));
  append_integer(arrow, (json_int_t)read_number(&text));
  for (int points = (int)read_number(&text); points > 0; points--)
    read_point(&text, arrow, layout);
  json_array_append_new(json_object_get(layout, "arrows"), arrow);
}

static void read_layouts(const char *plain, json_t *layouts) {
  json_t *layout = NULL;
  g_auto(GStrv) lines = g_strsplit_set(plain, "\n", -1);
  for (char **line = lines; *line; line++) {
    if (g_str_has_prefix(*line, "graph "))
      json_array_append_new(layouts, layout = read_heading(*line + sizeof "graph"));
    else if (g_str_has_prefix(*line, "node "))
      read_box(*line + sizeof "node", layout);
    else if (g_str_has_prefix(*line, "edge "))
      read_arrow(*line + sizeof "edge", layout);
  }
}

// ---- Running

static bool run_dot(const char *path, char **plain, GError **error) {
  g_autofree char *program = g_find_program_in_path("dot"), *complaint = NULL;
  if (!program)
    return fail_with(error,
                     "--format html needs Graphviz, whose program `dot` is not on the PATH; on Debian and "
                     "Ubuntu, install the package graphviz");
  int status;
  if (!g_spawn_sync(NULL, (char *[]){program, "-Tplain", (char *)path, NULL}, NULL, G_SPAWN_DEFAULT, NULL,
                    NULL, plain, &complaint, &status, error))
    return false;
  return status == 0 ||
         fail_with(error, "Graphviz's %s failed: %s", program,
                   WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : g_strchomp(complaint));
}

static bool run_dot_on(const GString *text, char **plain, GError **error) {
  g_autofree char *path = NULL;
  int descriptor = g_file_open_tmp("nsmc-XXXXXX.dot", &path, error);
  if (descriptor < 0)
    return false;
  close(descriptor);
  bool done = g_file_set_contents_full(path, text->str, -1, G_FILE_SET_CONTENTS_NONE, 0, error) &&
              run_dot(path, plain, error);
  g_unlink(path);
  return done;
}

// Appends the layouts of the next few sketches.
static bool lay_out_more(const Sketchbook *book, json_t *layouts, GError **error) {
  size_t end = MIN(json_array_size(layouts) + SKETCHES_PER_RUN, book->texts->len);
  g_autoptr(GString) text = g_string_new(NULL);
  for (size_t i = json_array_size(layouts); i < end; i++)
    g_string_append(text, book->texts->pdata[i]);
  g_autofree char *plain = NULL;
  if (!run_dot_on(text, &plain, error))
    return false;
  read_layouts(plain, layouts);
  return json_array_size(layouts) == end ||
         fail_with(error, "the program `dot` did not lay out every graph: is it Graphviz's?");
}

json_t *sketchbook_lay_out(const Sketchbook *book, GError **error) {
  json_t *layouts = json_array();
  while (layouts && json_array_size(layouts) < book->texts->len)
    if (!lay_out_more(book, layouts, error))
      g_clear_pointer(&layouts, json_decref);
  return layouts;
}
