#include "tools/generators/generators.h"

#include "runtime/files/json.h"

#include <math.h>

static const struct {
  const char *name;
  Dataset *(*generate)(const Generation *generation, GError **error);
} GENERATORS[] = {{"burgers", generate_burgers},
                  {"forced_burgers", generate_forced_burgers},
                  {"noise", generate_noise},
                  {"transport", generate_transport}};

static const char *generator_name(const Request *request) {
  return json_string_value(json_array_get(request->positional, 0));
}

Dataset *generate(const Generation *generation, GError **error) {
  const char *name = generator_name(generation->request);
  g_autoptr(GString) known = g_string_new(NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(GENERATORS); i++) {
    if (g_strcmp0(name, GENERATORS[i].name) == 0)
      return GENERATORS[i].generate(generation, error);
    g_string_append_printf(known, "%s\"%s\"", i ? ", " : "", GENERATORS[i].name);
  }
  if (name)
    request_fail(generation->request, error, "there is no generator \"%s\"; there are %s", name, known->str);
  else
    request_fail(generation->request, error, "the first argument must name a generator: %s", known->str);
  return NULL;
}

bool generation_read(const Generation *generation, const Option *options, GError **error) {
  Request request = *generation->request;
  g_autoptr(JsonValue) rest = json_deep_copy(request.positional);
  json_array_remove(rest, 0);
  request.function = generator_name(&request);
  request.positional = rest;
  g_autoptr(GArray) all = g_array_new(TRUE, FALSE, sizeof(Option));
  for (; options->name; options++)
    g_array_append_vals(all, options, 1);
  if (generation->protocol) {
    const Option common[] = {PROTOCOL_OPTIONS(generation->protocol)};
    g_array_append_vals(all, common, G_N_ELEMENTS(common));
  }
  return request_read(&request, (const Option *)all->data, error);
}

void space_evenly(Dataset *dataset, double duration) {
  for (int64_t frame = 0; frame < dataset->frames; frame++)
    dataset->times[frame] = duration * (double)frame / (double)(dataset->frames - 1);
  Shape grid = dataset->facts.grid;
  for (int axis = 0; dataset->facts.points == POINTS_GRID && axis < grid.rank; axis++)
    for (int64_t i = 0; i < grid.size[axis]; i++)
      dataset->coordinates[axis][i] = (double)i / (double)grid.size[axis];
}

typedef struct {
  Dataset *dataset;
  TrajectoryMaker make;
  const void *problem;
  int64_t seed;
  bool *made; // for each trajectory
} Workshop;

static void make_one(void *made, void *context) {
  const Workshop *workshop = context;
  int64_t number = (bool *)made - workshop->made;
  g_autoptr(GRand) random = g_rand_new_with_seed_array((guint32[]){workshop->seed, number}, 2);
  workshop->made[number] = workshop->make(workshop->problem, random, workshop->dataset, number);
}

int64_t make_trajectories(Dataset *dataset, TrajectoryMaker make, const void *problem, int64_t seed,
                          int threads) {
  g_autofree bool *made = g_new0(bool, dataset->trajectories);
  Workshop workshop = {.dataset = dataset, .make = make, .problem = problem, .seed = seed, .made = made};
  GThreadPool *pool = g_thread_pool_new(make_one, &workshop, threads, true, NULL);
  for (int64_t number = 0; number < dataset->trajectories; number++)
    g_thread_pool_push(pool, &made[number], NULL);
  g_thread_pool_free(pool, false, true);
  for (int64_t number = 0; number < dataset->trajectories; number++)
    if (!made[number])
      return number;
  return -1;
}
