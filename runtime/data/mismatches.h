// What a file says of its data sets that their shapes do not show, where it speaks against reading them
// together.
#pragma once

#include "runtime/data/arrangement.h"
#include "runtime/data/provenance.h"

// Notes the data sets that a `*` has passed over, and those that lie on other coordinates than the leader.
void note_mismatches(const Arrangement *arrangement, Provenance *provenance);

// Of a later file in a series, which is read as the first is. Fails if it labels its axes otherwise, and
// notes other units, since these have many spellings. The error does not name the file.
bool compare_with_first_file(const Arrangement *next, const char *path, const Arrangement *first,
                             Provenance *provenance, GError **error);
