// Filling in what a layout leaves open: from what the file says of itself, else from a known layout.
#pragma once

#include "runtime/data/containers/container.h"
#include "runtime/data/provenance.h"

#define FIELDS_ADVICE "Name the field with `fields` or --fields"

// Sets the provenance's kind, and every member of its layout that is NULL. Whatever is a guess gets a note.
bool complete_layout(const Container *file, Provenance *provenance, GError **error);
