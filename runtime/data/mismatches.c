#include "runtime/data/mismatches.h"

static const char *scale_along(const Quantity *quantity, Axis axis) {
  int place = axes_find(quantity->order, axis);
  return place < 0 ? "" : quantity->scales[place];
}

static void note_other_scales(const Quantity *quantity, const Quantity *leader, Provenance *provenance) {
  for (Axis axis = AXIS_TIME; axis <= AXIS_Z; axis++) {
    const char *own = scale_along(quantity, axis), *taken = scale_along(leader, axis);
    if (*own && *taken && !g_str_equal(own, taken)) {
      provenance_note(provenance,
                      "`%s` lies along `%s` where `%s` lies along `%s`; their values are paired by index",
                      quantity->name, own, leader->name, taken);
      return;
    }
  }
}

void note_mismatches(const Arrangement *arrangement, Provenance *provenance) {
  const Quantity *leader = arrangement->leader;
  if (leader->passed_over)
    provenance_note(provenance, "`%s` leaves out `%s`, which has no number in the place of the `*`",
                    leader->name, leader->passed_over);
  const GPtrArray *lists[] = {arrangement->fields, arrangement->initial, arrangement->statics};
  for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
    for (guint i = 0; i < lists[list]->len; i++)
      note_other_scales(lists[list]->pdata[i], leader, provenance);
}

// Once for all the files that have those units.
static void note_other_units(const Quantity *own, const char *path, const Quantity *first,
                             Provenance *provenance) {
  g_autofree char *units = quantity_units(own), *wanted = quantity_units(first);
  if (!units || !wanted || g_str_equal(units, wanted))
    return;
  g_autofree char *fact =
      g_strdup_printf("`%s` is in \"%s\" in the first file, and is not converted where it is in \"%s\"",
                      own->name, wanted, units);
  for (guint i = 0; i < provenance->notes->len; i++)
    if (g_str_has_prefix(provenance->notes->pdata[i], fact))
      return;
  provenance_note(provenance, "%s, as in %s", fact, path);
}

bool compare_with_first_file(const Arrangement *next, const char *path, const Arrangement *first,
                             Provenance *provenance, GError **error) {
  for (guint i = 0; i < first->fields->len; i++) {
    const Quantity *own = next->fields->pdata[i], *wanted = first->fields->pdata[i];
    if (own->labels && wanted->labels && !g_str_equal(own->labels, wanted->labels))
      return fail_with(error, "`%s` has the axes \"%s\", but \"%s\" in the first file", own->name,
                       own->labels, wanted->labels);
    note_other_units(own, path, wanted, provenance);
  }
  return true;
}
