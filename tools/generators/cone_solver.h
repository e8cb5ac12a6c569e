// Hypersonic flow over a planar double cone: the Euler equations with γ = 1.4, from a uniform stream with
// ρ = 1.4, p = 1 and u = the Mach number. The slip wall rises at 15° from x = 0 to 0.085, at 40° to 0.145,
// and is flat before and after.
#pragma once

#include "compiler/ir/arena.h"

#include <stdbool.h>

// The domain reaches from the wall to CONE_TOP.
#define CONE_LEFT (-0.01)
#define CONE_RIGHT 0.185
#define CONE_TOP 0.125

typedef struct {
  double density, pressure;
} Gas;

typedef struct ConeFlow ConeFlow;

double cone_wall_height(double x);

// At time 0, on `columns` × `rows` cells.
ConeFlow *cone_flow_create(Arena *arena, double mach, int columns, int rows);

// False if a density or a pressure does not stay positive.
bool cone_flow_advance(ConeFlow *flow, double time);

// Interpolated between the cells' centres.
Gas cone_flow_at(const ConeFlow *flow, double x, double y);
