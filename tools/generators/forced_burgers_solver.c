// Finite volumes with WENO5 reconstruction, and classical Runge-Kutta steps. The grid is that of the original
// solver: its points include both ends of the period, yet the flux difference takes them as 200 cells. A tidy
// periodic grid would change the trajectories by 9 %.
// The loops have constant lengths and no branches, so that the compiler vectorises them at -O2.
#include "tools/generators/forced_burgers_solver.h"

#include <glib.h>
#include <math.h>

enum { POINTS = 2 * FORCED_BURGERS_POINTS, GHOSTS = 2, STEPS_PER_FRAME = 2 };
static const double CELL_WIDTH = 16.0 / POINTS;

// Point i is at [GHOSTS + i].
typedef double Field[POINTS + 2 * GHOSTS];

typedef struct {
  const ForcingTerm *forcing;
  double sines[HIGHEST_FORCED_WAVE][POINTS], cosines[HIGHEST_FORCED_WAVE][POINTS];
} Solver;

// The last point is the first again, so the period is POINTS - 1.
static void fill_ghosts(Field u) {
  for (int i = 0; i < GHOSTS; i++) {
    u[i] = u[i + POINTS - 1];
    u[GHOSTS + POINTS + i] = u[GHOSTS + 1 + i];
  }
}

static void find_forcing(const Solver *restrict solver, double time, double *restrict f) {
  double of_sine[HIGHEST_FORCED_WAVE] = {0}, of_cosine[HIGHEST_FORCED_WAVE] = {0};
  for (int j = 0; j < FORCING_TERMS; j++) {
    ForcingTerm term = solver->forcing[j];
    of_sine[term.wave - 1] += term.amplitude * cos(term.frequency * time + term.phase);
    of_cosine[term.wave - 1] += term.amplitude * sin(term.frequency * time + term.phase);
  }
  for (int i = 0; i < POINTS; i++)
    f[i] = 0;
  for (int k = 0; k < HIGHEST_FORCED_WAVE; k++)
    for (int i = 0; i < POINTS; i++)
      f[i] += of_sine[k] * solver->sines[k][i] + of_cosine[k] * solver->cosines[k][i];
}

// (ε + β)², where β is the roughness of a stencil of three points.
static inline double roughness(double curvature, double slope) {
  double beta = 1e-16 + 13.0 / 12 * curvature * curvature + 0.25 * slope * slope;
  return beta * beta;
}

// Each point's values at its two faces. They share the three stencils, whose weights 1 / roughness are
// multiplied by the product of all three to save the divisions.
static void reconstruct(const double *restrict u, double *restrict at_left, double *restrict at_right) {
  for (int i = 0; i < POINTS; i++) {
    double a = u[i], b = u[i + 1], c = u[i + 2], d = u[i + 3], e = u[i + 4];
    double rough_left = roughness(a - 2 * b + c, a - 4 * b + 3 * c);
    double rough_middle = roughness(b - 2 * c + d, b - d);
    double rough_right = roughness(c - 2 * d + e, 3 * c - 4 * d + e);
    double left = rough_middle * rough_right, right = rough_left * rough_middle;
    double middle = 6 * rough_left * rough_right;
    at_right[i] =
        (left * (2 * a - 7 * b + 11 * c) + middle * (5 * c + 2 * d - b) + 3 * right * (2 * c + 5 * d - e)) /
        (6 * (left + middle + 3 * right));
    at_left[i] =
        (right * (2 * e - 7 * d + 11 * c) + middle * (5 * c + 2 * b - d) + 3 * left * (2 * c + 5 * b - a)) /
        (6 * (right + middle + 3 * left));
  }
}

// Godunov's, except that the original does not take 0 in a fan that spans it.
static inline double face_flux(double left, double right) {
  double from_left = left * left / 2, from_right = right * right / 2;
  double least = MIN(from_left, from_right), most = MAX(from_left, from_right);
  return right >= left ? least : most;
}

static void find_rate(const Solver *solver, Field u, double time, double *restrict rate) {
  double at_left[POINTS + 1], at_right[POINTS], flux[POINTS + 1]; // flux[i] is at the left face of point i
  fill_ghosts(u);
  reconstruct(u, at_left, at_right);
  at_left[POINTS] = at_left[0];
  for (int i = 0; i < POINTS; i++)
    flux[i + 1] = face_flux(at_right[i], at_left[i + 1]);
  flux[0] = flux[POINTS];
  find_forcing(solver, time, rate);
  for (int i = 0; i < POINTS; i++)
    rate[i] -= (flux[i + 1] - flux[i]) * (1 / CELL_WIDTH);
}

static void take_step(const Solver *solver, double *restrict u, double time, double step) {
  static const double OFFSETS[] = {0, 0.5, 0.5, 1};
  double rates[4][POINTS];
  find_rate(solver, u, time, rates[0]);
  for (int stage = 1; stage < 4; stage++) {
    Field trial;
    for (int i = 0; i < POINTS; i++)
      trial[GHOSTS + i] = u[GHOSTS + i] + OFFSETS[stage] * step * rates[stage - 1][i];
    find_rate(solver, trial, time + OFFSETS[stage] * step, rates[stage]);
  }
  for (int i = 0; i < POINTS; i++)
    u[GHOSTS + i] += step / 6 * (rates[0][i] + 2 * (rates[1][i] + rates[2][i]) + rates[3][i]);
}

// The mean of five points around every second one.
static void smooth(Field u, float *frame) {
  fill_ghosts(u);
  for (int i = 0; i < POINTS; i += 2)
    frame[i / 2] = (float)((u[i] + u[i + 1] + u[i + 2] + u[i + 3] + u[i + 4]) / 5);
}

void forced_burgers_solve(const ForcingTerm forcing[FORCING_TERMS], int64_t count, float *frames) {
  Solver solver = {.forcing = forcing};
  for (int k = 0; k < HIGHEST_FORCED_WAVE; k++)
    for (int i = 0; i < POINTS; i++) {
      double angle = 2 * G_PI * (k + 1) * i / (POINTS - 1);
      solver.sines[k][i] = sin(angle);
      solver.cosines[k][i] = cos(angle);
    }
  Field u;
  find_forcing(&solver, 0, u + GHOSTS);
  smooth(u, frames);
  const double step = FORCED_BURGERS_FRAME_TIME / STEPS_PER_FRAME;
  for (int64_t frame = 1; frame < count; frame++) {
    for (int64_t i = (frame - 1) * STEPS_PER_FRAME; i < frame * STEPS_PER_FRAME; i++)
      take_step(&solver, u, (double)i * step, step);
    smooth(u, frames + frame * FORCED_BURGERS_POINTS);
  }
}
