#include "compiler/schedule/cut.h"

// Makes a loop of `extent` trips and that step out of part of one of the stage's. NO_LOOP if none has room.
static int carve_loop(Stage *stage, int access, int64_t step, int64_t extent, Mask taken) {
  // Parallel loops come first: a window's position rather than its tap.
  for (int loop = 0; loop < stage->loops.count && stage->loops.count + 3 <= MAX_LOOPS; loop++) {
    int64_t own = stage_access(stage, access)->address.step[loop], trips = stage->loops.extent[loop];
    if (mask_has(taken, loop) || own <= 0 || step % own != 0 || trips % (step / own * extent) != 0)
      continue;
    if (step > own)
      stage_split(stage, (Split){loop, step / own});
    return stage->loops.extent[loop] > extent ? stage_split(stage, (Split){loop, extent}) : loop;
  }
  return NO_LOOP;
}

bool find_digit_loops(Stage *stage, int access, const Digits *parts, const Ownership *ownership,
                      DigitLoops *loops) {
  Mask taken = 0;
  for (int digit = 0; digit < parts->count; digit++) {
    loops->loop[digit] = carve_loop(stage, access, ownership->step[digit], parts->extent[digit], taken);
    if (loops->loop[digit] == NO_LOOP)
      return false;
    taken |= mask_of(loops->loop[digit]);
  }
  return true;
}

// The digit with the longest step among those not yet done, which it joins.
static int next_digit(const Digits *parts, const Ownership *ownership, Mask *done) {
  int next = -1;
  for (int digit = 0; digit < parts->count; digit++)
    if (!mask_has(*done, digit) && (next < 0 || ownership->step[digit] > ownership->step[next]))
      next = digit;
  g_assert(next >= 0);
  *done |= mask_of(next);
  return next;
}

static bool is_multiple(const Affine *affine, int64_t factor) {
  for (int loop = 0; loop < MAX_LOOPS; loop++)
    if (affine->step[loop] % factor != 0)
      return false;
  return affine->offset % factor == 0;
}

bool keeps_to_own_part(const Stage *stage, const Access *access, const Digits *parts, DigitLoops loops,
                       const Ownership *ownership) {
  Affine rest = access->address, above;
  Split unused;
  rest.offset -= ownership->origin;
  Mask done = 0;
  for (int i = 0; i < parts->count; i++) {
    int digit = next_digit(parts, ownership, &done);
    if (access->row_count || ownership->step[digit] <= 0 ||
        !affine_divide(&rest, ownership->step[digit], &stage->loops, &above, &rest, &unused))
      return false;
    above.step[loops.loop[digit]]--;
    if (access->address.step[loops.loop[digit]] != ownership->step[digit] ||
        !is_multiple(&above, parts->extent[digit]))
      return false;
  }
  return true;
}

bool ownership_of_access(const Stage *stage, const Access *access, const Digits *parts, DigitLoops loops,
                         Ownership *ownership) {
  *ownership = (Ownership){0};
  for (int digit = 0; digit < parts->count; digit++)
    ownership->step[digit] = access->address.step[loops.loop[digit]];
  if (keeps_to_own_part(stage, access, parts, loops, ownership))
    return true;
  ownership->origin = access->address.offset; // rows that start after a margin
  return keeps_to_own_part(stage, access, parts, loops, ownership);
}

Mask digit_loop_mask(const Digits *parts, DigitLoops loops) {
  Mask mask = 0;
  for (int digit = 0; digit < parts->count; digit++)
    mask |= mask_of(loops.loop[digit]);
  return mask;
}

void cut_stage(Stage *stage, const Digits *parts, DigitLoops loops) {
  for (int digit = 0; digit < parts->count; digit++) {
    stage->loops.extent[loops.loop[digit]] = 1;
    for (int i = 0; i < stage_access_count(stage); i++)
      stage_access(stage, i)->part_stride[digit] = stage_access(stage, i)->address.step[loops.loop[digit]];
  }
  stage_normalize(stage);
}

// Closes the gaps that the other parts leave in an address below `*span`, and shrinks the span to match.
static Affine compact(Affine address, const Loops *loops, const Digits *parts, const Ownership *ownership,
                      Mask done, int64_t *span) {
  if (__builtin_popcount(done) == parts->count)
    return address;
  int digit = next_digit(parts, ownership, &done);
  int64_t inner_span = ownership->step[digit], extent = parts->extent[digit];
  Affine above, below;
  Split unused;
  bool divides = affine_divide(&address, inner_span, loops, &above, &below, &unused);
  g_assert(divides && is_multiple(&above, extent));
  *span = divide_up(*span, inner_span * extent);
  below = compact(below, loops, parts, ownership, done, &inner_span);
  *span *= inner_span;
  below.offset += above.offset / extent * inner_span;
  for (int loop = 0; loop < loops->count; loop++)
    below.step[loop] += above.step[loop] / extent * inner_span;
  return below;
}

Affine address_within_part(const Stage *stage, const Access *access, const Digits *parts,
                           const Ownership *ownership) {
  Affine address = access->address;
  address.offset -= ownership->origin;
  int64_t span = 1;
  return compact(address, &stage->loops, parts, ownership, 0, &span);
}
