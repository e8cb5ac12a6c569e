#include "runtime/data/recognition.h"

#include "runtime/data/axis_search.h"
#include "runtime/data/contents.h"
#include "runtime/data/positions.h"

#include <string.h>

static GStrv no_names(void) {
  return g_new0(char *, 1);
}

// ---- Fields

static GStrv known_fields(const Container *file) {
  static const char *const GROUPS[] = {"", "train/", "valid/", "test/"};
  for (const KnownLayout *known = KNOWN_LAYOUTS;; known++) {
    for (size_t i = 0; known->fields && i < (strstr(known->fields, "{group}") ? G_N_ELEMENTS(GROUPS) : 1);
         i++) {
      NameScope scope = {file, GROUPS[i], ""};
      g_auto(GStrv) fields = known_layout_suits(known, scope) ? names_present(scope, known->fields) : NULL;
      if (fields && fields[0])
        return g_steal_pointer(&fields);
    }
    if (!known->name)
      return NULL;
  }
}

// Those of the names that The Well marks as steady, or the others.
static GStrv by_steadiness(const Container *file, GStrv names, bool steady, bool if_unmarked) {
  g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
  for (; *names; names++)
    if ((container_number(file, *names, "time_varying", !if_unmarked) == 0) == steady)
      g_strv_builder_add(kept, *names);
  return g_strv_builder_end(kept);
}

static void choose_fields(const Container *file, Provenance *provenance) {
  Layout *layout = &provenance->layout;
  g_auto(GStrv) known = known_fields(file);
  if (known) {
    layout->fields = by_steadiness(file, known, false, false);
    g_auto(GStrv) steady = by_steadiness(file, known, true, false);
    if (!layout->statics && steady[0])
      layout->statics = g_steal_pointer(&steady);
    return;
  }
  g_auto(GStrv) largest = largest_arrays(file);
  g_autofree char *names = g_strjoinv("`, `", largest);
  if (largest[0])
    provenance_note(
        provenance,
        "the field is taken to be the largest there is, `%s`; confirm it with `fields` or --fields", names);
  layout->fields = g_strdupv(largest[0] ? largest : (char *[]){"u", NULL});
}

// An ensemble's `spread` is no field.
static void note_unread_fields(const Container *file, Provenance *provenance) {
  g_auto(GStrv) others = arrays_like(file, provenance->layout.fields);
  guint count = g_strv_length(others);
  if (!count || (count == 1 && g_str_equal(others[0], "spread")))
    return;
  g_autofree char *more = count > 1 ? g_strdup_printf(" (and %u more)", count - 1) : g_strdup("");
  provenance_note(
      provenance,
      "`%s`%s has the shape of `%s`, but is not read; name all that is wanted with `fields` or --fields",
      others[0], more, provenance->layout.fields[0]);
}

// The first of the greatest rank.
static Quantity *open_leader(const Container *file, GStrv fields, GError **error) {
  g_autoptr(Quantity) leader = NULL;
  if (!fields[0])
    fail_with(error, "`fields` names no data set");
  for (; *fields; fields++) {
    g_autoptr(Quantity) field = quantity_open(file, *fields, error);
    if (!field && !quantity_exists(file, *fields))
      add_advice(error, FIELDS_ADVICE);
    if (!field)
      return NULL;
    if (!leader || field->shape.rank > leader->shape.rank) {
      g_clear_pointer(&leader, quantity_close);
      leader = g_steal_pointer(&field);
    }
  }
  return g_steal_pointer(&leader);
}

// ---- Times and coordinates

typedef struct {
  const Quantity *field;
  const KnownLayout *known;
  NameScope scope;
  Provenance *provenance;
} Search;

static GStrv possible_times(const Search *search) {
  char *given = search->provenance->layout.time;
  return given ? g_strdupv((char *[]){*given ? given : NULL, NULL})
               : names_present(search->scope, search->known->time);
}

static GStrv possible_coordinates(const Search *search) {
  if (search->provenance->layout.coordinates)
    return g_strdupv(search->provenance->layout.coordinates);
  g_auto(GStrv) lists = g_strsplit(search->known->coordinates ? search->known->coordinates : "", "|", -1);
  for (char **list = lists; *list; list++) {
    g_auto(GStrv) names = names_present(search->scope, *list);
    if (names[0])
      return g_steal_pointer(&names);
  }
  return no_names();
}

// Among several files, the first of the axes may be the files themselves, and have the place -1.
static int place_of(const Search *search, AxisOrder order, Axis axis) {
  return axes_find(order, axis) - (order.rank - search->field->shape.rank);
}

static const char *scale_of(const Search *search, AxisOrder order, Axis axis) {
  int place = place_of(search, order, axis);
  bool has = place >= 0 && place < search->field->shape.rank && *search->field->scales[place];
  return has ? search->field->scales[place] : NULL;
}

static char *choose_time(const Search *search, AxisOrder order, GStrv times) {
  int place = place_of(search, order, AXIS_TIME);
  if (!axes_have(order, AXIS_TIME) || place >= search->field->shape.rank)
    return g_strdup("");
  const char *name = scale_of(search, order, AXIS_TIME);
  if (!name)
    name = first_fitting(search->scope.file, times, place < 0 ? whole_axis(1) : search->field->slices[place]);
  if (!name && !times[0] && search->known->time)
    provenance_note(search->provenance, "no times were found, so the frames are numbered; "
                                        "name them with `time` or --time, or give none");
  return g_strdup(name ? name : times[0] ? times[0] : "");
}

// If only some are there, the reader goes on to name one that is not.
static GStrv choose_coordinates(const Search *search, AxisOrder order, GStrv names) {
  if (axes_have(order, AXIS_POINT))
    return search->known->name && g_strv_length(names) == 1
               ? g_strdupv(names)
               : coordinate_names(search->scope.file, &(Layout){0});
  char *chosen[MAX_SPACE_AXES + 1] = {0};
  bool any = false;
  for (int i = 0; i < axes_grid_rank(order); i++) {
    const char *name = scale_of(search, order, AXIS_X + i);
    name = name || i >= (int)g_strv_length(names) ? name : names[i];
    any |= name != NULL;
    chosen[i] = (char *)(name ? name : axis_letter(AXIS_X + i));
  }
  if (!any && search->known->coordinates)
    provenance_note(search->provenance, "no coordinates were found, so the points are numbered; "
                                        "name them with `coordinates` or --coordinates, or give none");
  return any ? g_strdupv(chosen) : no_names();
}

static bool complete_axes(const Search *search, GError **error) {
  Layout *layout = &search->provenance->layout;
  const Quantity *field = search->field;
  g_auto(GStrv) times = possible_times(search);
  g_auto(GStrv) coordinates = possible_coordinates(search);
  AxisOrder order;
  if (!layout->axes && field->labels && axes_parse_field(field->labels, &order, NULL))
    layout->axes = g_strdup(field->labels);
  if ((!layout->axes && !search_axes(field, search->known, times, coordinates, search->provenance, error)) ||
      !axes_parse_field(layout->axes, &order, error))
    return false;
  if (!layout->time)
    layout->time = choose_time(search, order, times);
  if (!layout->coordinates)
    layout->coordinates = choose_coordinates(search, order, coordinates);
  return true;
}

// ---- The whole

// What goes with a project's usual fields need not suit others.
static void complete_companions(const Search *search, bool has_usual_fields) {
  Layout *layout = &search->provenance->layout;
  const KnownLayout *known = search->known;
  if (!layout->initial)
    layout->initial = names_present(search->scope, has_usual_fields ? known->initial : NULL);
  if (!layout->statics)
    layout->statics = names_present(search->scope, has_usual_fields || !known->name ? known->statics : NULL);
  if (!layout->parameters) {
    g_auto(GStrv) parameters = names_present(search->scope, known->parameters);
    layout->parameters = by_steadiness(search->scope.file, parameters, true, true);
  }
}

bool complete_layout(const Container *file, Provenance *provenance, GError **error) {
  bool has_usual_fields = !provenance->layout.fields;
  if (has_usual_fields)
    choose_fields(file, provenance);
  g_autoptr(Quantity) field = open_leader(file, provenance->layout.fields, error);
  if (!field)
    return false;
  g_autofree char *name = g_strndup(field->name, find_subscript(field->name) - field->name);
  g_autofree char *group = g_strndup(name, strrchr(name, '/') ? strrchr(name, '/') + 1 - name : 0);
  Search search = {field, KNOWN_LAYOUTS, {file, group, name}, provenance};
  while (!known_layout_suits(search.known, search.scope))
    search.known++;
  provenance->kind = search.known->name;
  if (has_usual_fields && !provenance->kind)
    note_unread_fields(file, provenance);
  complete_companions(&search, has_usual_fields);
  return complete_axes(&search, error);
}
