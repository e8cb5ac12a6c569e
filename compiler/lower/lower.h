// From stages to kernel IR, and from a schedule to a program.
#pragma once

#include "compiler/compile.h"
#include "compiler/ir/kernel.h"
#include "compiler/ir/stage.h"

// The variables of the arguments are numbered as in the graph.
KernelIr lower_stage(const Schedule *schedule, const Stage *stage, Arena *arena);

typedef enum { DETAIL_OUTLINE, DETAIL_KERNELS } Detail;

Program *lower_schedule(const Schedule *schedule, SwitchOff switched_off, Detail detail);
