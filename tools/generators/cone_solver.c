// Finite volumes on a grid of vertical lines, each divided evenly from the wall to the top. Minmod
// reconstruction of the primitive variables, the HLL flux, and the two-stage SSP Runge-Kutta scheme.
#include "tools/generators/cone_solver.h"

#include <math.h>
#include <stdint.h>

enum { GHOSTS = 2, ACROSS = 0, UPWARDS = 1, DIRECTIONS };
static const float GAMMA = 1.4F, COURANT = 0.8F;

// Primitive variables, or the conserved ones in the same places: mass, momentum and energy.
typedef float State __attribute__((vector_size(4 * sizeof(float))));
typedef int32_t Bits __attribute__((vector_size(sizeof(State))));
enum { DENSITY, VELOCITY_X, VELOCITY_Y, PRESSURE };

typedef struct {
  float x, y; // the unit normal, which points into the cell
  float length;
} Face;

typedef struct {
  State conserved, at_start; // of a step
  State primitive;
  State inflow;           // the fluxes into it
  Face faces[DIRECTIONS]; // to the left and below
  float area;
} Cell;

struct ConeFlow {
  int columns, rows;
  State stream;
  Cell *cells; // [columns, rows], each with ghosts on both sides
};

static Cell *cell_at(const ConeFlow *flow, int column, int row) {
  return flow->cells + (GHOSTS + column) * (flow->rows + 2 * GHOSTS) + GHOSTS + row;
}

// ---- Gas

static State to_conserved(State w) {
  float kinetic = w[DENSITY] * (w[VELOCITY_X] * w[VELOCITY_X] + w[VELOCITY_Y] * w[VELOCITY_Y]) / 2;
  return (State){w[DENSITY], w[DENSITY] * w[VELOCITY_X], w[DENSITY] * w[VELOCITY_Y],
                 w[PRESSURE] * (1 / (GAMMA - 1)) + kinetic};
}

static State to_primitive(State conserved) {
  State specific = conserved / conserved[DENSITY];
  float kinetic =
      (conserved[VELOCITY_X] * specific[VELOCITY_X] + conserved[VELOCITY_Y] * specific[VELOCITY_Y]) / 2;
  return (State){conserved[DENSITY], specific[VELOCITY_X], specific[VELOCITY_Y],
                 (GAMMA - 1) * (conserved[PRESSURE] - kinetic)};
}

static float sound_speed(State w) {
  return sqrtf(GAMMA * w[PRESSURE] / w[DENSITY]);
}

static float speed_through(Face face, State w) {
  return w[VELOCITY_X] * face.x + w[VELOCITY_Y] * face.y;
}

static State mirror(Face face, State w) {
  return w - 2 * speed_through(face, w) * (State){0, face.x, face.y, 0};
}

// The flux of one state through a face that moves at the speed `front`.
static inline State flux_past(Face face, State w, float front) {
  float speed = speed_through(face, w);
  return (speed - front) * to_conserved(w) + w[PRESSURE] * (State){0, face.x, face.y, speed};
}

static inline State hll_flux(Face face, State behind, State ahead) {
  float speeds[] = {speed_through(face, behind), speed_through(face, ahead)};
  float sounds[] = {sound_speed(behind), sound_speed(ahead)};
  float slowest = MIN(MIN(speeds[0] - sounds[0], speeds[1] - sounds[1]), 0);
  float fastest = MAX(MAX(speeds[0] + sounds[0], speeds[1] + sounds[1]), 0);
  return (fastest * flux_past(face, behind, slowest) - slowest * flux_past(face, ahead, fastest)) *
         (face.length / (fastest - slowest));
}

// Whichever of the two lies between 0 and the other, or else 0.
static State minmod(State a, State b) {
  return (State)((((a > 0) == (a < b)) & (Bits)a) | (((b > 0) == (b <= a)) & (Bits)b));
}

// ---- The grid

double cone_wall_height(double x) {
  const double kink = 0.085, shoulder = 0.145, degree = G_PI / 180;
  return tan(15 * degree) * CLAMP(x, 0, kink) + tan(40 * degree) * (CLAMP(x, kink, shoulder) - kink);
}

static double column_width(const ConeFlow *flow) {
  return (CONE_RIGHT - CONE_LEFT) / flow->columns;
}

static void measure_cell(const ConeFlow *flow, int column, int row) {
  double width = column_width(flow), x = CONE_LEFT + column * width;
  double left = (CONE_TOP - cone_wall_height(x)) / flow->rows;
  double right = (CONE_TOP - cone_wall_height(x + width)) / flow->rows;
  double rise = (flow->rows - row) * (left - right), floor_length = hypot(width, rise);
  Cell *cell = cell_at(flow, column, row);
  cell->faces[ACROSS] = (Face){1, 0, (float)left};
  cell->faces[UPWARDS] =
      (Face){(float)(-rise / floor_length), (float)(width / floor_length), (float)floor_length};
  cell->area = (float)(width * (left + right) / 2);
}

ConeFlow *cone_flow_create(Arena *arena, double mach, int columns, int rows) {
  ConeFlow *flow = ARENA_NEW(arena, ConeFlow, 1);
  *flow = (ConeFlow){.columns = columns,
                     .rows = rows,
                     .stream = {GAMMA, (float)mach, 0, 1},
                     .cells = ARENA_NEW(arena, Cell, (columns + 2 * GHOSTS) * (rows + 2 * GHOSTS))};
  for (int column = 0; column <= columns; column++)
    for (int row = 0; row <= rows; row++) {
      measure_cell(flow, column, row);
      cell_at(flow, column, row)->primitive = flow->stream;
      cell_at(flow, column, row)->conserved = to_conserved(flow->stream);
    }
  return flow;
}

static void fill_ghosts(const ConeFlow *flow) {
  int columns = flow->columns, rows = flow->rows;
  for (int i = 0; i < GHOSTS; i++) {
    for (int row = 0; row < rows; row++) {
      cell_at(flow, -1 - i, row)->primitive = flow->stream;
      cell_at(flow, columns + i, row)->primitive = cell_at(flow, columns - 1, row)->primitive;
    }
    for (int column = 0; column < columns; column++) {
      Cell *lowest = cell_at(flow, column, 0);
      lowest[-1 - i].primitive = mirror(lowest->faces[UPWARDS], lowest[i].primitive);
      lowest[rows + i].primitive = lowest[rows - 1].primitive;
    }
  }
}

// ---- Time steps

// Moves the fluxes through the faces of a line of cells, those at both its ends included.
static void sweep(Cell *first, int count, ptrdiff_t stride, int direction) {
  State behind = {0};
  for (int i = -1; i <= count; i++) {
    Cell *cell = first + i * stride;
    State w = cell->primitive;
    State half_slope = minmod(w - cell[-stride].primitive, cell[stride].primitive - w) / 2;
    if (i >= 0) {
      State flux = hll_flux(cell->faces[direction], behind, w - half_slope);
      cell[-stride].inflow -= flux;
      cell->inflow += flux;
    }
    behind = w + half_slope;
  }
}

// An Euler step, averaged with so much of the state at the start. False unless the gas stays physical.
static bool take_stage(const ConeFlow *flow, float step, float share_of_start) {
  fill_ghosts(flow);
  for (int row = 0; row < flow->rows; row++)
    sweep(cell_at(flow, 0, row), flow->columns, flow->rows + 2 * GHOSTS, ACROSS);
  bool physical = true;
  for (int column = 0; column < flow->columns; column++) {
    Cell *cell = cell_at(flow, column, 0);
    sweep(cell, flow->rows, 1, UPWARDS);
    for (int row = 0; row < flow->rows; row++, cell++) {
      if (share_of_start == 0)
        cell->at_start = cell->conserved;
      State moved = cell->conserved + step / cell->area * cell->inflow;
      cell->conserved = moved + share_of_start * (cell->at_start - moved);
      cell->primitive = to_primitive(cell->conserved);
      cell->inflow = (State){0};
      physical &= cell->primitive[DENSITY] > 0 && cell->primitive[PRESSURE] > 0;
    }
  }
  return physical;
}

static double longest_step(const ConeFlow *flow) {
  float most = 0;
  for (int column = 0; column < flow->columns; column++)
    for (int row = 0; row < flow->rows; row++) {
      const Cell *cell = cell_at(flow, column, row);
      float sound = sound_speed(cell->primitive), swept = 0;
      for (const Face *face = cell->faces; face < cell->faces + DIRECTIONS; face++)
        swept += (fabsf(speed_through(*face, cell->primitive)) + sound) * face->length;
      most = MAX(most, swept / cell->area);
    }
  return COURANT / most;
}

bool cone_flow_advance(ConeFlow *flow, double time) {
  while (time > 0) {
    double step = time / ceil(time / longest_step(flow));
    if (!take_stage(flow, (float)step, 0) || !take_stage(flow, (float)step, 0.5F))
      return false;
    time -= step;
  }
  return true;
}

// ---- Sampling

// The cell whose centre is before a place, which is counted in cells, and the way from there to the next.
static int locate(double place, int count, float *share) {
  double from_first = CLAMP(place - 0.5, 0, count - 1);
  int index = MIN((int)from_first, count - 2);
  *share = (float)(from_first - index);
  return index;
}

static State between(State a, State b, float share) {
  return a + share * (b - a);
}

Gas cone_flow_at(const ConeFlow *flow, double x, double y) {
  double wall = cone_wall_height(x);
  float across, upwards;
  int column = locate((x - CONE_LEFT) / column_width(flow), flow->columns, &across);
  int row = locate((y - wall) / (CONE_TOP - wall) * flow->rows, flow->rows, &upwards);
  const Cell *left = cell_at(flow, column, row), *right = cell_at(flow, column + 1, row);
  State w = between(between(left[0].primitive, left[1].primitive, upwards),
                    between(right[0].primitive, right[1].primitive, upwards), across);
  return (Gas){w[DENSITY], w[PRESSURE]};
}
