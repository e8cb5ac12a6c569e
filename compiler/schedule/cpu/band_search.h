// Finds the stages that gain from running band by band with a given one, and how many bands they should have.
#pragma once

#include "compiler/schedule/cut.h"

typedef struct {
  int number;
  Stage stage; // with its loops split for the cut, which is not yet made
  DigitLoops loops;
} BandMember;

typedef struct {
  BufferId buffer;
  Ownership ownership;
} BandedBuffer;

typedef struct {
  Digits bands;
  VECTOR(BandMember) members; // in order; none if no chain gains anything
  VECTOR(int) followers;      // the other stages among them that must wait for the chain's end
  VECTOR(BandedBuffer) owned; // those that the members write band by band
  double gain;                // in cycles
} BandChain;

typedef struct BandSearch BandSearch;

// It follows the schedule as that grows and changes its order.
BandSearch *band_search_create(const Schedule *schedule, Arena *arena);

// Looks at the stages from `first` up to the next that is in a chain or in another phase, and at those on
// demand just before it. The result is in `scratch`.
BandChain find_band_chain(BandSearch *search, int first, Arena *scratch);

static inline bool sums_over_bands(const BandMember *member) {
  return mask_has(member->stage.loops.reduced, member->loops.loop[0]);
}
