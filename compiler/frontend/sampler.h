// The samples that a stage can draw from runs of frames, and their numbering.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
  SAMPLER_PAIRS,   // a start, and one later frame
  SAMPLER_FRAMES,  // one frame
  SAMPLER_WINDOWS, // evenly spaced frames
} SamplerKind;

typedef struct {
  SamplerKind kind;
  bool encoded;         // whether the frames pass through `encode` first
  bool anywhere;        // whether a sample is shorter than a run, and so may begin inside it
  int64_t runs, frames; // that it draws from
  int64_t length;       // the frames of the start, or of the window
  int64_t spacing;      // from one of those to the next
  int64_t stride;       // from one window to the next
  int64_t reach, every; // a pair's target is reach, reach - every, reach - 2 every... frames after its start
  int64_t count, epoch; // all samples, and those that an epoch draws
  const char *place;    // "file:line:column", to begin an error message with
} Sampler;

typedef struct {
  int64_t run, first, target; // the last two are frames of the run
} Sample;

// From the fields before `count`.
int64_t sampler_count(const Sampler *sampler);

// Each number below the count is another sample.
Sample sampler_sample(const Sampler *sampler, int64_t number);
