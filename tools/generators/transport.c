// Advection and diffusion, u_t + v·∇u = ν Δu, periodic on [0, 1)^d: a cheap set for examples and tests. Each
// Fourier mode only turns and decays, so the values are exact at any point.
#include "runtime/data/statistics.h"
#include "tools/generators/recipe.h"

#include <complex.h>
#include <math.h>

// The wave vectors k have 0 < |k| <= 2. In three dimensions there are 16 of them, without their opposites.
enum { HIGHEST_WAVE = 2, MAX_MODES = 16 };
enum { MAX_SPEED = 1000000 };

// Oblique, so that every mode moves.
static const double DIRECTION[MAX_SPACE_AXES] = {1, -0.7, 0.45};

typedef struct {
  int64_t least, most; // 0 on a grid
} PointRange;

typedef struct {
  double wave[MAX_SPACE_AXES];
  double square; // |k|²
  double drift;  // k · DIRECTION
} Mode;

typedef struct {
  double speed, viscosity;
  bool vary_speed;
  PointRange points;
  int mode_count;
  Mode modes[MAX_MODES];
} Transport;

static bool read_point_range(const json_t *value, void *target) {
  PointRange *range = target;
  if (json_array_size(value) == 2)
    return OPTION_COUNT.read(json_array_get(value, 0), &range->least) &&
           OPTION_COUNT.read(json_array_get(value, 1), &range->most) && range->least <= range->most;
  return OPTION_COUNT_OR_NONE.read(value, &range->least) && OPTION_COUNT_OR_NONE.read(value, &range->most);
}

static const OptionType POINT_RANGE = {"none, a number of points, or [least, most]", read_point_range};

// In row-major order, the wave vectors before 0 are the opposites of those after it.
static void list_modes(Transport *transport, int dimensions) {
  g_assert(dimensions <= MAX_SPACE_AXES);
  Shape box = SCALAR_SHAPE;
  while (box.rank < dimensions)
    box = shape_insert(box, 0, 2 * HIGHEST_WAVE + 1);
  for (int64_t position = shape_count(box) / 2 + 1; position < shape_count(box); position++) {
    int64_t index[MAX_RANK];
    shape_unravel(box, position, index);
    Mode mode = {0};
    for (int axis = 0; axis < dimensions; axis++) {
      mode.wave[axis] = (double)(index[axis] - HIGHEST_WAVE);
      mode.square += mode.wave[axis] * mode.wave[axis];
      mode.drift += mode.wave[axis] * DIRECTION[axis];
    }
    if (mode.square <= HIGHEST_WAVE * HIGHEST_WAVE)
      transport->modes[transport->mode_count++] = mode;
  }
}

// Amplitudes that fall as 1/|k|, scaled so that the field's root mean square is 1.
static void draw_amplitudes(const Transport *transport, GRand *random, double complex *amplitudes) {
  double mean_square = 0;
  for (int m = 0; m < transport->mode_count; m++) {
    double real = draw_normal(random), imaginary = draw_normal(random);
    amplitudes[m] = (real + I * imaginary) / sqrt(transport->modes[m].square);
    mean_square += pow(cabs(amplitudes[m]), 2) / 2;
  }
  for (int m = 0; m < transport->mode_count; m++)
    amplitudes[m] /= sqrt(mean_square);
}

static void draw_points(PointRange range, GRand *random, Dataset *dataset, int64_t trajectory) {
  int64_t count = range.least + g_rand_int_range(random, 0, (gint32)(range.most - range.least + 1));
  float *points = scattered_points(dataset, trajectory);
  // Multiples of 2^-24, which float32 holds without rounding one up to 1.
  for (int64_t i = 0; i < count * dataset->facts.dimensions; i++)
    points[i] = ldexpf((float)(g_rand_int(random) >> 8), -24);
  pad_points(dataset, trajectory, count);
}

// exp(2πi k·x) for each mode.
static void find_waves(const Transport *transport, const Dataset *dataset, int64_t trajectory, int64_t point,
                       double complex *waves) {
  int dimensions = space_dimensions(dataset->facts);
  int64_t index[MAX_RANK];
  shape_unravel(dataset->facts.grid, point, index);
  for (int m = 0; m < transport->mode_count; m++) {
    double turns = 0;
    for (int axis = 0; axis < dimensions; axis++)
      turns += transport->modes[m].wave[axis] *
               (dataset->points ? scattered_points(dataset, trajectory)[point * dimensions + axis]
                                : dataset->coordinates[axis][index[axis]]);
    waves[m] = cexp(2 * G_PI * I * turns);
  }
}

static void fill_channel(const Transport *transport, const double complex *amplitudes, double speed,
                         Trajectory trajectory, int64_t channel) {
  const Dataset *dataset = trajectory.dataset;
  double complex factors[MAX_MODES], terms[MAX_MODES]; // what one frame's time does to each mode
  for (int m = 0; m < transport->mode_count; m++) {
    Mode mode = transport->modes[m];
    double complex rate = 2 * G_PI * (2 * G_PI * transport->viscosity * mode.square + I * speed * mode.drift);
    factors[m] = cexp(-rate * dataset->times[1]);
  }
  float *values = trajectory.frames + channel;
  int64_t points = point_count(dataset, trajectory.number), size = frame_size(dataset->facts);
  for (int64_t point = 0; point < points; point++) {
    find_waves(transport, dataset, trajectory.number, point, terms);
    for (int64_t frame = 0; frame < dataset->frames; frame++) {
      double sum = 0;
      for (int m = 0; m < transport->mode_count; m++) {
        sum += creal(amplitudes[m] * terms[m]);
        terms[m] *= factors[m];
      }
      values[frame * size + point * dataset->facts.channels] = (float)sum;
    }
  }
}

// The points are drawn last, so that a seed gives the same fields on any grid and on any points.
static bool make_trajectory(void *problem, Trajectory trajectory) {
  const Transport *transport = problem;
  Dataset *dataset = trajectory.dataset;
  GRand *random = trajectory.random;
  int64_t channels = dataset->facts.channels;
  double speed = transport->speed, variation = g_rand_double_range(random, 0.5, 1.5);
  if (transport->vary_speed)
    speed = dataset->parameters[trajectory.number] = (float)(speed * variation);
  g_autofree double complex *amplitudes = g_new(double complex, channels *MAX_MODES);
  for (int64_t channel = 0; channel < channels; channel++)
    draw_amplitudes(transport, random, amplitudes + channel * MAX_MODES);
  if (dataset->points)
    draw_points(transport->points, random, dataset, trajectory.number);
  for (int64_t channel = 0; channel < channels; channel++)
    fill_channel(transport, amplitudes + channel * MAX_MODES,
                 speed * (1 + (double)channel / (double)channels), trajectory, channel);
  return true;
}

bool plan_transport(const Generation *generation, Recipe *recipe, GError **error) {
  Transport transport = {.speed = 0.25, .viscosity = 0.002};
  DataFacts facts = {.grid = SHAPE(32, 32), .channels = 1};
  int64_t frames = 20, trajectories = 64;
  const Option options[] = {{"grid", &OPTION_GRID, &facts.grid},
                            {"channels", &OPTION_COUNT, &facts.channels},
                            {"frames", &OPTION_COUNT, &frames},
                            {"trajectories", &OPTION_COUNT, &trajectories},
                            {"points", &POINT_RANGE, &transport.points},
                            {"vary_speed", &OPTION_FLAG, &transport.vary_speed},
                            {"speed", &OPTION_POSITIVE, &transport.speed},
                            {"nu", &OPTION_POSITIVE, &transport.viscosity},
                            {0}};
  if (!recipe_read(recipe, generation, options, error) ||
      !require_at_most(generation, "speed", transport.speed, MAX_SPEED, error))
    return false;
  list_modes(&transport, facts.grid.rank);
  facts.parameters = transport.vary_speed;
  if (transport.points.most) {
    facts.points = POINTS_OWN;
    facts.dimensions = facts.grid.rank;
    facts.grid = SHAPE(padded_point_count(transport.points.most));
  }
  recipe->make = make_trajectory;
  recipe_set_problem(recipe, &transport, sizeof transport);
  return recipe_create_dataset(recipe, "generated transport data", trajectories, frames, 1, facts, error);
}
