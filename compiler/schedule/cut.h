// Cutting a stage into parts, such that each part reads from a buffer only what the same part wrote.
#pragma once

#include "compiler/ir/stage.h"

// Which part owns each element of a buffer: digit d of its number is (position - origin) / step[d], modulo
// the digit's extent.
typedef struct {
  int64_t origin;
  int64_t step[MAX_DIGITS];
} Ownership;

// The loop of a stage that counts each digit.
typedef struct {
  int loop[MAX_DIGITS];
} DigitLoops;

// Finds loops that step through an access as the digits of `ownership` do, splitting loops to make them.
bool find_digit_loops(Stage *stage, int access, const Digits *parts, const Ownership *ownership,
                      DigitLoops *loops);

// Whether each part's accesses stay among the elements that it owns.
bool keeps_to_own_part(const Stage *stage, const Access *access, const Digits *parts, DigitLoops loops,
                       const Ownership *ownership);

// The ownership that an access gives its buffer. False if the parts' elements mingle in no regular way.
bool ownership_of_access(const Stage *stage, const Access *access, const Digits *parts, DigitLoops loops,
                         Ownership *ownership);

Mask digit_loop_mask(const Digits *parts, DigitLoops loops);

// Leaves the loops of one part, with the digits' steps as part strides. No digit loop may be a reduced one.
void cut_stage(Stage *stage, const Digits *parts, DigitLoops loops);

// The address of an access of a cut stage, in a buffer that holds just one part's elements.
Affine address_within_part(const Stage *stage, const Access *access, const Digits *parts,
                           const Ownership *ownership);
