// The engine's way in for a program that is compiled already.
#pragma once

#include "runtime/engine.h"

// As executable_create. The program must be for the engine's target; it is destroyed with the executable, or
// at once on failure.
Executable *executable_from_program(Engine *engine, Program *program, GError **error);
