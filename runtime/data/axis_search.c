#include "runtime/data/axis_search.h"

#include "runtime/data/ticks.h"

typedef struct {
  const Quantity *field;
  Mask known;            // the axes whose ticks are there
  Mask fits[AXIS_KINDS]; // for each of those, the places on disk that have their length
} Lengths;

const char *first_fitting(const Container *file, GStrv names, Slice slice) {
  for (; *names; names++) {
    g_autoptr(Quantity) ticks = quantity_open(file, *names, NULL);
    if (ticks && ticks_fit(ticks->shape, slice))
      return *names;
  }
  return NULL;
}

static void measure(Lengths *lengths, Axis axis, const char *name) {
  g_autoptr(Quantity) ticks = quantity_open(lengths->field->file, name, NULL);
  lengths->known |= ticks ? mask_of(axis) : 0;
  for (int place = 0; ticks && place < lengths->field->shape.rank; place++)
    lengths->fits[axis] |= ticks_fit(ticks->shape, lengths->field->slices[place]) ? mask_of(place) : 0;
}

static bool fits(const Lengths *lengths, AxisOrder order) {
  for (int place = 0; place < order.rank; place++)
    if (mask_has(lengths->known, order.axis[place]) && !mask_has(lengths->fits[order.axis[place]], place))
      return false;
  return !lengths->field->is_series || order.axis[0] <= AXIS_TIME;
}

static bool is_checkable(const Lengths *lengths, AxisOrder order) {
  for (int place = 0; place < order.rank; place++)
    if ((order.axis[place] == AXIS_TIME || is_grid_axis(order.axis[place])) &&
        !mask_has(lengths->known, order.axis[place]))
      return false;
  return true;
}

// Adds those that fit of the orders that begin as this one does before `place`.
static void add_permutations(const Lengths *lengths, AxisOrder order, int place, GArray *found) {
  if (place == order.rank && fits(lengths, order))
    g_array_append_val(found, order);
  for (int other = place; other < order.rank; other++) {
    AxisOrder swapped = order;
    swapped.axis[place] = order.axis[other];
    swapped.axis[other] = order.axis[place];
    add_permutations(lengths, swapped, place + 1, found);
  }
}

// A project's own order is believed even where there are no ticks to hold it against; mere custom is not.
static GArray *list_orders(const Lengths *lengths, const KnownLayout *known) {
  GArray *orders = g_array_new(false, false, sizeof(AxisOrder));
  g_auto(GStrv) texts = g_strsplit(known->axes ? known->axes : "", " ", -1);
  for (char **text = texts; *text; text++) {
    AxisOrder order;
    if (axes_parse(*text, &order, NULL) && order.rank == lengths->field->shape.rank &&
        (known->name || is_checkable(lengths, order)))
      g_array_append_val(orders, order);
  }
  return orders;
}

// The listed orders that fit, each followed by its permutations if it is only custom. If none does, the
// permutations of the one with the most axes of space.
static GArray *list_fitting(const Lengths *lengths, const KnownLayout *known, const GArray *listed,
                            bool *is_listed) {
  GArray *found = g_array_new(false, false, sizeof(AxisOrder));
  for (guint i = 0; i < listed->len; i++) {
    AxisOrder order = g_array_index(listed, AxisOrder, i);
    if (fits(lengths, order))
      add_permutations(lengths, order, known->name ? order.rank : 0, found);
  }
  *is_listed = found->len > 0;
  for (guint i = listed->len; !known->name && !found->len && i-- > 0;)
    add_permutations(lengths, g_array_index(listed, AxisOrder, i), 0, found);
  return found;
}

bool search_axes(const Quantity *field, const KnownLayout *known, GStrv times, GStrv coordinates,
                 Provenance *provenance, GError **error) {
  Lengths lengths = {.field = field};
  for (char **name = times; *name; name++)
    measure(&lengths, AXIS_TIME, *name);
  for (int i = 0; i < 3 && coordinates[i]; i++)
    measure(&lengths, AXIS_X + i, coordinates[i]);
  bool is_listed;
  g_autoptr(GArray) listed = list_orders(&lengths, known);
  g_autoptr(GArray) found = list_fitting(&lengths, known, listed, &is_listed);
  g_autofree char *text = quantity_describe(field);
  if (!listed->len)
    return fail_with(error, "nothing tells the axes of %s apart. " AXES_ADVICE, text);
  // With one that does not fit, the reader goes on to name the length that is wrong.
  const char *chosen = provenance->layout.axes =
      axes_to_text(g_array_index(found->len ? found : listed, AxisOrder, 0));
  g_autofree char *rival = found->len > 1 ? axes_to_text(g_array_index(found, AxisOrder, 1)) : NULL;
  if (rival && !is_listed)
    return fail_with(error, "the axes of %s could be \"%s\" or \"%s\". " AXES_ADVICE, text, chosen, rival);
  if (rival)
    provenance_note(provenance,
                    "the axes are in doubt: %s is read as \"%s\", but its lengths also fit \"%s\"; "
                    "say which with `axes` or --axes",
                    text, chosen, rival);
  else if (found->len && !is_listed)
    provenance_note(provenance,
                    "%s is read as \"%s\", the one order that fits its times and coordinates; "
                    "confirm it with `axes` or --axes",
                    text, chosen);
  return true;
}
