// Stand-ins for the hypersonic data sets of the DiTTO paper, whose own data and set-up are not public: the
// density around a double cone, on the authors' raster. Each trajectory's parameter is its Mach number.
#include "tools/generators/cone_solver.h"
#include "tools/generators/recipe.h"

#include <math.h>
#include <string.h>

enum { MAX_MACH = 20, MAX_POINTS = 4096, MAX_CELLS = 4096, MIN_CELLS = 8, MAX_TRAJECTORIES = 100000 };
static const double RASTER_TOP = 0.11886;

typedef struct {
  double least, most;
} MachRange;

typedef struct {
  int64_t columns, rows;
} Cells;

typedef struct {
  MachRange mach;
  Cells cells;
  double duration, fill;
  int64_t points;
} ConeProblem;

// In the study by Mach number, all trajectories have one first frame, which the first that needs it solves.
typedef struct {
  ConeProblem problem;
  gsize outcome; // of that
  float start[];
} MachStudy;
enum { START_SOLVED = 1, START_BLEW_UP };

// ---- Arguments

static bool read_mach(const json_t *value, void *target) {
  MachRange *range = target;
  bool pair = json_array_size(value) == 2;
  range->least = json_number_value(pair ? json_array_get(value, 0) : value);
  range->most = json_number_value(pair ? json_array_get(value, 1) : value);
  return 1 < range->least && range->least <= range->most && range->most <= MAX_MACH;
}

static bool read_cells(const json_t *value, void *target) {
  Shape grid = {0};
  if (!OPTION_GRID.read(value, &grid) || grid.rank != 2)
    return false;
  *(Cells *)target = (Cells){grid.size[0], grid.size[1]};
  return MIN(grid.size[0], grid.size[1]) >= MIN_CELLS && MAX(grid.size[0], grid.size[1]) <= MAX_CELLS;
}

static bool read_fill(const json_t *value, void *target) {
  *(double *)target = json_number_value(value);
  return json_is_number(value) && fabs(json_number_value(value)) <= G_MAXFLOAT;
}

static const OptionType OPTION_MACH = {"a number or [least, most], above 1 and at most 20", read_mach};
static const OptionType OPTION_CELLS = {"two sizes from 8 to 4096", read_cells};
static const OptionType OPTION_FILL = {"a number that float32 holds", read_fill};

// `frames` is NULL if it is no argument. The data set gets room for its parameters, even as a header.
static bool plan_raster(const Generation *generation, int64_t trajectories, int64_t *frames, Recipe *recipe,
                        GError **error) {
  ConeProblem problem = {.mach = {8, 10}, .cells = {195, 96}, .duration = 0.04, .fill = -20, .points = 256};
  const Option options[] = {{"mach", &OPTION_MACH, &problem.mach},
                            {"duration", &OPTION_POSITIVE, &problem.duration},
                            {"points", &OPTION_COUNT, &problem.points},
                            {"trajectories", &OPTION_COUNT, &trajectories},
                            {"cells", &OPTION_CELLS, &problem.cells},
                            {"fill", &OPTION_FILL, &problem.fill},
                            {frames ? "frames" : NULL, &OPTION_COUNT, frames},
                            {0}};
  if (!recipe_read(recipe, generation, options, error) ||
      !require_at_most(generation, "duration", problem.duration, 1, error) ||
      !require_at_most(generation, "points", (double)problem.points, MAX_POINTS, error) ||
      !require_at_most(generation, "trajectories", (double)trajectories, MAX_TRAJECTORIES, error))
    return false;
  if (problem.points < 2)
    return request_fail(generation->request, error, "`points` must be at least 2");
  DataFacts facts = {.grid = SHAPE(problem.points, problem.points), .channels = 1, .parameters = 1};
  if (!recipe_create_dataset(recipe, "generated cone data", trajectories, frames ? *frames : 1,
                             frames ? problem.duration : 1, facts, error))
    return false;
  Dataset *dataset = recipe->dataset;
  space_nodes(dataset, 0, CONE_LEFT, CONE_RIGHT);
  space_nodes(dataset, 1, 0, RASTER_TOP);
  recipe->remedy = "lower `mach`, or raise `cells`";
  recipe_set_problem(recipe, &problem, sizeof problem);
  return dataset_renew_table(dataset, TABLE_PARAMETERS, error);
}

// The `place`-th of as many evenly spaced Mach numbers as there are trajectories.
static float mach_number(const Recipe *recipe, int64_t place) {
  MachRange range = ((const ConeProblem *)recipe->problem)->mach;
  double share = (double)place / (double)MAX(recipe->dataset->trajectories - 1, 1);
  return (float)(range.least + share * (range.most - range.least));
}

// ---- Rasters

// The outer boundary of the authors' mesh runs from the left corner to a peak, and down to the right edge.
static bool is_fluid(double x, double y) {
  const double peak = 0.119, right_end = 0.078;
  double top = x < peak ? peak * (x - CONE_LEFT) / (peak - CONE_LEFT)
                        : peak + (right_end - peak) * (x - peak) / (CONE_RIGHT - peak);
  return y >= cone_wall_height(x) && y <= top;
}

static void paint(const ConeFlow *flow, const Dataset *dataset, double fill, float *frame) {
  int64_t points = dataset->facts.grid.size[0];
  for (int64_t i = 0; i < points; i++)
    for (int64_t j = 0; j < points; j++) {
      double x = dataset->coordinates[0][i], y = dataset->coordinates[1][j];
      frame[i * points + j] = (float)(is_fluid(x, y) ? cone_flow_at(flow, x, y).density : fill);
    }
}

// Of `intervals` + 1 evenly spaced times, paints those from `first` on.
static bool solve(const ConeProblem *problem, const Dataset *dataset, double mach, int64_t first,
                  int64_t intervals, float *frames) {
  g_autoptr(Arena) arena = arena_create();
  ConeFlow *flow = cone_flow_create(arena, mach, (int)problem->cells.columns, (int)problem->cells.rows);
  for (int64_t frame = first; frame <= intervals; frame++) {
    if (frame > 0 && !cone_flow_advance(flow, problem->duration / (double)intervals))
      return false;
    paint(flow, dataset, problem->fill, frames + (frame - first) * frame_size(dataset->facts));
  }
  return true;
}

// ---- In time

static bool make_in_time(void *problem, Trajectory trajectory) {
  const Dataset *dataset = trajectory.dataset;
  return solve(problem, dataset, dataset->parameters[trajectory.number], 0, dataset->frames - 1,
               trajectory.frames);
}

bool plan_cone(const Generation *generation, Recipe *recipe, GError **error) {
  enum { TRAINING = 48, VALIDATION = 6, TEST = 7 };
  prefer_split(generation, TRAINING, VALIDATION, TEST);
  if (!plan_raster(generation, TRAINING + VALIDATION + TEST, &(int64_t){200}, recipe, error))
    return false;
  recipe->make = make_in_time;
  // Shuffled, or else the test would have all the highest.
  float *mach = recipe->dataset->parameters;
  g_autoptr(GRand) random = g_rand_new_with_seed(recipe->seed);
  for (int n = 0; n < recipe->dataset->trajectories; n++) {
    int other = g_rand_int_range(random, 0, n + 1);
    mach[n] = other < n ? mach[other] : 0;
    mach[other] = mach_number(recipe, n);
  }
  return true;
}

// ---- By Mach number

static bool make_by_mach(void *context, Trajectory trajectory) {
  MachStudy *study = context;
  const ConeProblem *problem = &study->problem;
  const Dataset *dataset = trajectory.dataset;
  int64_t size = frame_size(dataset->facts);
  if (!solve(problem, dataset, dataset->parameters[trajectory.number], 1, 1, trajectory.frames + size))
    return false;
  if (g_once_init_enter(&study->outcome)) {
    bool solved = solve(problem, dataset, dataset->parameters[0], 1, 1, study->start);
    g_once_init_leave(&study->outcome, solved ? START_SOLVED : START_BLEW_UP);
  }
  memcpy(trajectory.frames, study->start, size * sizeof(float));
  return study->outcome == START_SOLVED;
}

bool plan_cone_by_mach(const Generation *generation, Recipe *recipe, GError **error) {
  enum { TRAINING = 21, TEST = 20 };
  prefer_split(generation, TRAINING, 0, TEST);
  if (!plan_raster(generation, TRAINING + TEST, NULL, recipe, error))
    return false;
  recipe->make = make_by_mach;
  // Every second Mach number is for training, and those between them are for the test.
  int64_t trajectories = recipe->dataset->trajectories, training = (trajectories + 1) / 2;
  for (int64_t n = 0; n < trajectories; n++)
    recipe->dataset->parameters[n] = mach_number(recipe, n < training ? 2 * n : 2 * (n - training) + 1);
  MachStudy *study =
      g_realloc(recipe->problem, sizeof *study + frame_size(recipe->dataset->facts) * sizeof(float));
  study->outcome = 0;
  recipe->problem = study;
  return true;
}
