// The order of a field's axes, from the lengths of the times and coordinates, where nothing states it.
#pragma once

#include "runtime/data/known_layouts.h"
#include "runtime/data/provenance.h"
#include "runtime/data/quantity.h"

// `times` are the names that the times may have, and `coordinates` those of x, y, z; either may be empty.
// Whatever is not certain gets a note, and what has nothing to be said for it is an error. Sets the axes of
// the provenance's layout.
bool search_axes(const Quantity *field, const KnownLayout *known, GStrv times, GStrv coordinates,
                 Provenance *provenance, GError **error);

// The first of the names that can be the ticks of such an axis, or NULL.
const char *first_fitting(const Container *file, GStrv names, Slice slice);
