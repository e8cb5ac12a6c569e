// What the emulator's instructions need of the scheduler. All of it concerns the thread that is running.
#pragma once

#include "tests/cuda/doubles/emulator/grid.h"

#include <glib.h>

const Grid *running_grid(void);
// Within its block.
int running_thread(void);

// Ends the grid.
G_NORETURN G_GNUC_PRINTF(2, 3) void thread_fault(int line, const char *format, ...);

typedef struct {
  const char *name;
  // Called once for all the lanes of the mask. The operands of the others are not to be touched.
  void (*perform)(unsigned mask, void *const operands[WARP_LANES]);
} WarpOperation;

// Waits until every lane of the mask has come to this operation, on this line and with this mask.
void meet_warp(const WarpOperation *operation, unsigned mask, void *operands, int line);
