// Leapfrog steps with the 5- or 7-point Laplacian, and the step and the frames of the original solver.
#include "tools/generators/wave_solver.h"

#include "compiler/ir/arena.h"
#include "compiler/ir/shape.h"

#include <math.h>
#include <stdlib.h>

// The original saves its frames two updates before each tenth.
enum { UPDATES_PER_FRAME = 10, UPDATES_EARLY = 2 };
static const double STEP = (double)WAVE_DURATION / (WAVE_FRAMES * UPDATES_PER_FRAME - 1);

typedef struct {
  Shape grid;
  double *now, *before;
  double *gain; // (c Δt / Δx)², and 0 on the boundary, which so stays at rest
} Solver;

static void set_node(const Solver *solver, int64_t node, const int *centre) {
  int64_t index[MAX_RANK], last = solver->grid.size[0] - 1;
  shape_unravel(solver->grid, node, index);
  double spacing = G_PI / (double)last, ripple = 1, square = 0;
  bool inner = true, near = true;
  for (int axis = 0; axis < solver->grid.rank; axis++) {
    int64_t distance = llabs(index[axis] - centre[axis]);
    ripple *= sin((solver->grid.rank == 3 && axis == 1 ? 2 : 1) * spacing * (double)index[axis]);
    square += (double)(distance * distance);
    inner &= index[axis] > 0 && index[axis] < last;
    near &= distance <= PULSE_RADIUS;
  }
  solver->gain[node] = inner ? pow((1 + ripple) * STEP / spacing, 2) : 0;
  solver->now[node] = solver->before[node] = inner && near ? exp(-square / 10) : 0;
}

// Overwrites the state before with the one after. In two dimensions `plane` is 0, and the third axis then
// adds 2u - 2u to the Laplacian.
static void leap(const double *restrict u, double *restrict other, const double *restrict gain, int64_t count,
                 int64_t row, int64_t plane) {
  int64_t margin = MAX(row, plane);
  for (int64_t i = margin; i < count - margin; i++) {
    double around = u[i - 1] + u[i + 1] + u[i - row] + u[i + row] + u[i - plane] + u[i + plane];
    other[i] = 2 * u[i] - other[i] + gain[i] * (around - 6 * u[i]);
  }
}

void wave_solve(const WaveProblem *problem, const int *centre, float *frames) {
  g_autoptr(Arena) arena = arena_create();
  int64_t n = problem->points, plane = problem->dimensions == 3 ? n * n : 0;
  Shape grid = plane ? SHAPE(n, n, n) : SHAPE(n, n);
  int64_t count = shape_count(grid);
  Solver solver = {grid, ARENA_NEW(arena, double, count), ARENA_NEW(arena, double, count),
                   ARENA_NEW(arena, double, count)};
  for (int64_t node = 0; node < count; node++)
    set_node(&solver, node, centre);
  int64_t updates = 0, updates_per_frame = UPDATES_PER_FRAME * (WAVE_FRAMES / problem->frames);
  for (int64_t frame = 0; frame <= problem->frames; frame++) {
    for (; updates < frame * updates_per_frame - UPDATES_EARLY; updates++) {
      double *after = solver.before;
      leap(solver.now, after, solver.gain, count, n, plane);
      solver.before = solver.now;
      solver.now = after;
    }
    for (int64_t node = 0; node < count; node++)
      frames[frame * count + node] = (float)solver.now[node];
  }
}
