// The engine's way in for a program that is compiled already.
#pragma once

#include "runtime/engine.h"

// As executable_create. The program must be for the engine's target; it is destroyed with the executable, or
// at once on failure.
Executable *executable_from_program(Engine *engine, Program *program, GError **error);

// The same, to be run in legs, each in turn. Leg i stops before phase ends[i]: the first after the setup, and
// the last at the program's end.
Executable *executable_in_legs(Engine *engine, Program *program, const int *ends, int count, GError **error);
bool executable_run_leg(Executable *executable, int leg, GError **error);
