// How fields on a grid and their errors are spread over wave numbers. docs/metrics.md has the definitions.
#pragma once

#include "runtime/prediction/basis.h"
#include "runtime/prediction/outcome.h"

#include <jansson.h>

enum { BANDS = 3 }; // low, middle and high

// Threads may share one.
typedef struct Spectra Spectra;

// NULL if the points are scattered. The outcome must outlive it.
Spectra *spectra_create(const Outcome *outcome);
void spectra_destroy(Spectra *spectra);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spectra, spectra_destroy)

// How many Twins a thread needs to work in.
int64_t spectra_room(const Spectra *spectra);

typedef struct {
  Field guess, truth;
  Moments moments;
  double band_errors[BANDS]; // which add up to the mean squared error
} Miss;

// Sets the errors by band of two guesses at once.
void split_into_bands(const Spectra *spectra, Miss misses[2], Twin *room);

// New references: `periodic`, `band_edges` and `wavenumbers`; and the spectra of a channel's last frame.
json_t *describe_spectra(const Spectra *spectra);
json_t *measure_spectra(const Spectra *spectra, int64_t channel);
