// A program made ready for the CPU's threads: every argument resolved and every phase divided up beforehand,
// so that a run only makes calls.
#pragma once

#include "runtime/device/cpu/pool.h"
#include "runtime/device/device.h"

typedef struct Plan Plan;

// functions[i] is the program's kernel i.
Plan *plan_create(const Program *program, void *const *functions, const Bindings *bindings);
void plan_destroy(Plan *plan);

// As DeviceMethods.run. The pool has the workers of the program's target.
void plan_run(Plan *plan, Pool *pool, int first_phase, double *seconds);
