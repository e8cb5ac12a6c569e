// How a data set was read from its files.
#pragma once

#include "runtime/data/layout.h"

typedef struct {
  const char *kind; // the known layout, or NULL
  Layout layout;    // with nothing left open
  // All of strings.
  GPtrArray *files;    // every one that was read, those that links led to included
  GPtrArray *channels; // "u", or "velocity[1]" for a component
  GPtrArray *units,
      *coordinate_units; // for each channel, and each of the layout's coordinates; NULL if unknown
  GPtrArray *notes;      // what the user should hear: sentences that do not name the file
} Provenance;

Provenance *provenance_create(void);
void provenance_destroy(Provenance *provenance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Provenance, provenance_destroy)

void provenance_note(Provenance *provenance, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Adds what to do about it to an error, and gives false.
bool add_advice(GError **error, const char *advice);
