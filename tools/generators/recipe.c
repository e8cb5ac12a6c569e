#include "tools/generators/recipe.h"

#include "runtime/files/json.h"

#include <inttypes.h>

void recipe_clear(Recipe *recipe) {
  g_clear_pointer(&recipe->dataset, dataset_destroy);
  g_clear_pointer(&recipe->problem, g_free);
}

const char *generator_name(const Generation *generation) {
  return json_string_value(json_array_get(generation->request->positional, 0));
}

bool recipe_read(Recipe *recipe, const Generation *generation, const Option *options, GError **error) {
  Request request = *generation->request;
  g_autoptr(JsonValue) rest = json_deep_copy(request.positional);
  json_array_remove(rest, 0);
  request.function = generator_name(generation);
  request.positional = rest;
  g_autoptr(GArray) all = g_array_new(TRUE, FALSE, sizeof(Option));
  for (; options->name; options++)
    g_array_append_vals(all, options, 1);
  g_array_append_vals(all, &(Option){"seed", &OPTION_SEED, &recipe->seed}, 1);
  if (generation->protocol) {
    const Option common[] = {PROTOCOL_OPTIONS(generation->protocol)};
    g_array_append_vals(all, common, G_N_ELEMENTS(common));
  }
  return request_read(&request, (const Option *)all->data, error);
}

void prefer_split(const Generation *generation, double training, double validation, double test) {
  double all = training + validation + test;
  if (generation->protocol)
    generation->protocol->shares = (SplitShares){training / all, validation / all, test / all};
}

void recipe_set_problem(Recipe *recipe, const void *problem, size_t size) {
  recipe->problem = g_memdup2(problem, size);
  recipe->problem_size = size;
}

bool recipe_create_dataset(Recipe *recipe, const char *name, int64_t trajectories, int64_t frames,
                           double duration, DataFacts facts, GError **error) {
  Dataset *dataset = dataset_create(name, trajectories, frames + 1, facts, recipe->extent, error);
  if (!dataset)
    return false;
  for (int64_t frame = 0; frame <= frames; frame++)
    dataset->times[frame] = duration * (double)frame / (double)frames;
  for (int axis = 0; facts.points == POINTS_GRID && axis < facts.grid.rank; axis++)
    for (int64_t i = 0; i < facts.grid.size[axis]; i++)
      dataset->coordinates[axis][i] = (double)i / (double)facts.grid.size[axis];
  recipe->dataset = dataset;
  return true;
}

void space_nodes(Dataset *dataset, int axis, double first, double last) {
  for (int64_t i = 0, count = dataset->facts.grid.size[axis]; i < count; i++)
    dataset->coordinates[axis][i] = first + (last - first) * (double)i / (double)(count - 1);
}

bool require_even_points(const Generation *generation, int64_t points, int most, GError **error) {
  return (points % 2 == 0 && points >= 4 && points <= most) ||
         request_fail(generation->request, error, "`points` must be even, from 4 to %d", most);
}

bool require_at_most(const Generation *generation, const char *name, double value, int most, GError **error) {
  return value <= most || request_fail(generation->request, error, "`%s` must be at most %d", name, most);
}

// ---- Following

// Trajectories are handed out in order, and none after a failure. So the first that fails is always tried,
// and the error does not depend on the number of threads.
typedef struct {
  const Recipe *recipe;
  const Generation *generation;
  const TrajectorySink *sink;
  GMutex lock; // of the rest
  int64_t next, done, failed;
  GError *error;
} Workshop;

static bool make_trajectory(const Workshop *workshop, int64_t number, GError **error) {
  const Recipe *recipe = workshop->recipe;
  const TrajectorySink *sink = workshop->sink;
  Dataset *dataset = recipe->dataset;
  int64_t count = dataset->frames * frame_size(dataset->facts);
  g_autofree float *own = sink ? g_try_new(float, count) : NULL;
  if (sink && !own)
    return fail_with(error, "%s: there is not enough memory for one trajectory", dataset->name);
  g_autoptr(GRand) random = g_rand_new_with_seed_array((guint32[]){recipe->seed, number}, 2);
  Trajectory trajectory = {dataset, number, random, sink ? own : dataset_frame(dataset, number, 0)};
  if (!recipe->make(recipe->problem, trajectory))
    return request_fail(workshop->generation->request, error, "trajectory %" PRId64 " blows up; %s", number,
                        recipe->remedy);
  return !sink || sink->keep(sink->context, number, own, count * sizeof *own, error);
}

static void report_progress(const Workshop *workshop) {
  const Generation *generation = workshop->generation;
  if (generation->report && workshop->sink)
    generation->report(generation->context, workshop->done, workshop->recipe->dataset->trajectories);
}

static void work(void *task, G_GNUC_UNUSED void *context) {
  Workshop *workshop = task;
  g_mutex_lock(&workshop->lock);
  while (!workshop->error && workshop->next < workshop->recipe->dataset->trajectories) {
    int64_t number = workshop->next++;
    g_mutex_unlock(&workshop->lock);
    g_autoptr(GError) error = NULL;
    bool made = make_trajectory(workshop, number, &error);
    g_mutex_lock(&workshop->lock);
    if (made) {
      workshop->done++;
      report_progress(workshop);
    } else if (!workshop->error || number < workshop->failed) {
      g_clear_error(&workshop->error);
      workshop->error = g_steal_pointer(&error);
      workshop->failed = number;
    }
  }
  g_mutex_unlock(&workshop->lock);
}

bool recipe_follow(const Recipe *recipe, const Generation *generation, const TrajectorySink *sink,
                   GError **error) {
  Workshop workshop = {.recipe = recipe, .generation = generation, .sink = sink};
  g_mutex_init(&workshop.lock);
  report_progress(&workshop);
  GThreadPool *pool = g_thread_pool_new(work, NULL, generation->threads, true, NULL);
  for (int i = 0; i < generation->threads; i++)
    g_thread_pool_push(pool, &workshop, NULL);
  g_thread_pool_free(pool, false, true);
  g_mutex_clear(&workshop.lock);
  if (workshop.error)
    g_propagate_error(error, workshop.error);
  return !workshop.error;
}
