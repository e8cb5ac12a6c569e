// `data info`: what a file holds, how it would be read, and the declaration that reads it so.
#include "compiler/ir/printable.h"
#include "runtime/data/contents.h"
#include "runtime/data/file_series.h"
#include "runtime/data/quantity.h"
#include "runtime/data/reader.h"
#include "runtime/data/statistics.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/terminal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_ENTRIES = 60, MOST_VALUES = 8, LINE_WIDTH = 110 };

// ---- Contents

static void append_dimensions(GString *line, const StoredArray *array) {
  for (int axis = 0, shown = 0; axis < array->shape.rank && array->shape.rank > 1; axis++) {
    g_auto(Dimension) dimension = stored_array_dimension(array, axis);
    if (dimension.name)
      g_string_append_printf(line, "%s%s", shown++ ? ", " : "  axes ", dimension.name);
  }
}

static void append_values(GString *line, const StoredArray *array) {
  double values[MOST_VALUES];
  int64_t count = shape_count(array->shape);
  if (count == 0 || count > MOST_VALUES ||
      !stored_array_read(array, (int64_t[MAX_RANK]){0}, array->shape, ACCEPT_FINITE, values, NULL))
    return;
  g_string_append(line, "  =");
  for (int64_t i = 0; i < count; i++)
    g_string_append_printf(line, " %g", values[i]);
}

static void print_entry(const Container *file, const Entry *entry, int width) {
  g_autoptr(GString) line = g_string_new(NULL);
  g_string_printf(line, "  %-*s  %-7s  ", width, entry->name, entry->type);
  shape_print(line, entry->shape);
  if (entry->pieces > 1)
    g_string_append_printf(line, ", the first of %" PRId64, entry->pieces);
  g_autofree char *units = container_text(file, entry->first, "units");
  if (units)
    g_string_append_printf(line, "  in %s", units);
  g_autoptr(StoredArray) array = stored_array_open(file, entry->first, NULL);
  if (array)
    append_dimensions(line, array);
  if (array && entry->pieces == 1)
    append_values(line, array);
  print_line(stdout, "%s", line->str);
}

static bool print_contents(const char *path, GError **error) {
  g_autoptr(GPtrArray) paths = list_data_files(path, error);
  g_autoptr(Container) file = paths ? container_open(paths->pdata[0], error) : NULL;
  if (!file) {
    if (paths)
      g_prefix_error(error, "%s: ", (char *)paths->pdata[0]);
    return false;
  }
  g_autofree char *name = printable_line(paths->pdata[0]);
  printf("%s: %s", name, file->format->name);
  if (paths->len > 1)
    printf(", the first of %u files", paths->len);
  putchar('\n');
  g_autoptr(GArray) entries = list_contents(file);
  int width = 0, count = (int)MIN(entries->len, MOST_ENTRIES);
  for (int i = 0; i < count; i++)
    width = MAX(width, (int)strlen(g_array_index(entries, Entry, i).name));
  for (int i = 0; i < count; i++)
    print_entry(file, &g_array_index(entries, Entry, i), width);
  if (entries->len > MOST_ENTRIES)
    printf("  and %u more\n", entries->len - MOST_ENTRIES);
  return true;
}

// ---- The data as it is read

static void print_sizes(const Dataset *dataset) {
  DataFacts facts = dataset->facts;
  printf("\nlayout        %s\n", dataset->provenance->kind ? dataset->provenance->kind : "plain");
  printf("trajectories  %" PRId64 "\n", dataset->trajectories);
  print_line(stdout, "frames        %" PRId64 ", from %.10g to %.10g%s%s%s", dataset->frames,
             dataset->times[0], dataset->times[dataset->frames - 1], dataset->time_units ? " " : "",
             dataset->time_units ? dataset->time_units : "",
             dataset->frames > 1 && even_time_step(dataset) == 0 ? ", unevenly" : "");
  for (int i = 0; facts.points == POINTS_GRID && i < facts.grid.rank; i++)
    printf("%-13s %" PRId64 " points, from %.7g to %.7g\n", axis_letter(AXIS_X + i), facts.grid.size[i],
           dataset->coordinates[i][0], dataset->coordinates[i][facts.grid.size[i] - 1]);
  int64_t least = INT64_MAX, most = 0;
  for (int64_t set = 0; set < point_set_count(dataset); set++) {
    least = MIN(least, point_count(dataset, set));
    most = MAX(most, point_count(dataset, set));
  }
  if (facts.points != POINTS_GRID && least < most)
    printf("points        %" PRId64 " to %" PRId64 ", scattered in %dD\n", least, most, facts.dimensions);
  else if (facts.points != POINTS_GRID)
    printf("points        %" PRId64 ", scattered in %dD\n", most, facts.dimensions);
}

static void print_table(const Dataset *dataset, Table table, const char *member, int width) {
  g_autofree ChannelStatistics *statistics = measure_table(dataset, table, dataset_whole(dataset));
  for (int64_t i = 0; i < channel_count(dataset->facts, table); i++) {
    g_autofree char *name = member ? g_strdup_printf("%s[%" PRId64 "]", member, i)
                                   : g_strdup(dataset->provenance->channels->pdata[i]);
    ChannelStatistics own = statistics[i];
    print_line(stdout, "%-*s %15.8g %15.8g %15.8g %15.8g", width, name, own.mean,
               own.constant ? 0 : own.deviation, own.lowest, own.highest);
  }
}

static void print_statistics(const Dataset *dataset) {
  int width = (int)strlen("parameters[00]");
  for (guint i = 0; i < dataset->provenance->channels->len; i++)
    width = MAX(width, (int)strlen(dataset->provenance->channels->pdata[i]));
  printf("\n%-*s %15s %15s %15s %15s\n", width, "", "mean", "deviation", "least", "greatest");
  print_table(dataset, TABLE_VALUES, NULL, width);
  print_table(dataset, TABLE_STATICS, "statics", width);
  print_table(dataset, TABLE_PARAMETERS, "parameters", width);
}

// ---- The declaration

static void append_string(GString *out, const char *text) {
  g_string_append_c(out, '"');
  for (; *text; text++) {
    if (strchr("\"\\{}\n\t", *text))
      g_string_append_c(out, strchr("{}", *text) ? *text : '\\');
    g_string_append_c(out, *text == '\n' ? 'n' : *text == '\t' ? 't' : *text);
  }
  g_string_append_c(out, '"');
}

static void append_argument(GString *out, const char *name, GStrv values) {
  g_autoptr(GString) text = g_string_new(name);
  guint count = g_strv_length(values);
  g_string_append(text, count == 0 ? " = none" : count == 1 ? " = " : " = [");
  for (guint i = 0; i < count; i++)
    append_string(g_string_append(text, i ? ", " : ""), values[i]);
  g_string_append(text, count > 1 ? "]" : "");
  const char *line = strrchr(out->str, '\n');
  bool fits = strlen(line ? line + 1 : out->str) + strlen(", )") + text->len <= LINE_WIDTH;
  g_string_append_printf(out, ",%s%s", fits ? " " : "\n                 ", text->str);
}

static void print_declaration(const Dataset *dataset) {
  const Layout *layout = &dataset->provenance->layout;
  g_autoptr(GString) out = g_string_new("data runs = file(");
  append_string(out, dataset->name);
  append_argument(out, "fields", layout->fields);
  append_argument(out, "axes", (char *[]){layout->axes, NULL});
  append_argument(out, "time", (char *[]){*layout->time ? layout->time : NULL, NULL});
  append_argument(out, "coordinates", layout->coordinates);
  if (layout->initial[0])
    append_argument(out, "initial", layout->initial);
  if (layout->statics[0])
    append_argument(out, "statics", layout->statics);
  if (layout->parameters[0])
    append_argument(out, "parameters", layout->parameters);
  g_autofree char *shown = printable_lines(out->str);
  printf("\n%s)\n", shown);
}

// A file that cannot be read as trajectories is what the listing is most needed for, so that is no failure.
static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  if (!settings_parse(&settings, command, NULL, arguments, error) || !print_contents(settings.operand, error))
    return false;
  g_auto(Layout) layout = {0};
  settings_override_layout(&settings, &layout);
  g_autoptr(GError) refusal = NULL;
  g_autoptr(Dataset) dataset = dataset_read(settings.operand, &layout, DATA_VALUES, &refusal);
  if (!dataset) {
    g_autofree char *reason = printable_lines(refusal->message);
    printf("\nIt cannot be read as trajectories: %s\n", reason);
    return true;
  }
  print_sizes(dataset);
  print_statistics(dataset);
  if (dataset->provenance->notes->len)
    putchar('\n');
  for (guint i = 0; i < dataset->provenance->notes->len; i++)
    print_line(stdout, "note: %s", (char *)dataset->provenance->notes->pdata[i]);
  print_declaration(dataset);
  return true;
}

const Command INFO_COMMAND = {
    .name = "data info",
    .usage = "PATH",
    .summary = "List a data file's contents, statistics and layout, with a declaration to paste",
    .takes = TAKES_LAYOUT,
    .run = run_command,
};
