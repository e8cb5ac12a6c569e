#include "tools/nsmc/application.h"

#include "runtime/data/reader.h"
#include "runtime/prediction/trained.h"
#include "tools/nsmc/data_warnings.h"

#include <inttypes.h>
#include <math.h>

// Differences below this share are rounding.
static const double TOLERANCE = 1e-3;

// ---- The data

// With the layout of the training data if the file has it, and else with what the file itself suggests.
static Dataset *read_data(ModelFile *model, const char *path, const Settings *settings, GError **error) {
  Layout *stored = &model->description.layout;
  g_auto(Layout) open = {0};
  settings_override_layout(settings, stored);
  settings_override_layout(settings, &open);
  bool use_open = !file_has_layout(path, stored) && file_has_layout(path, &open);
  g_autoptr(Dataset) dataset = dataset_read(path, use_open ? &open : stored, DATA_VALUES, error);
  if (!dataset || (settings->output && !check_output_spares(dataset, settings->output, error)))
    return NULL;
  warn_of_reading(dataset);
  return g_steal_pointer(&dataset);
}

static Dataset *read_query_points(const ModelFile *model, const char *path, GError **error) {
  g_auto(Layout) plain = layout_plain();
  Dataset *points = dataset_read_points(path, &plain, NULL);
  return points ? points : dataset_read_points(path, &model->description.layout, error);
}

static bool check_truth(const Dataset *truth, const Dataset *given, GError **error) {
  bool alike = truth->trajectories == given->trajectories && truth->frames == given->frames &&
               truth->facts.channels == given->facts.channels;
  double span = given->times[given->frames - 1] - given->times[0];
  for (int64_t frame = 0; alike && frame < given->frames; frame++)
    alike = fabs(truth->times[frame] - given->times[frame]) <= TIME_TOLERANCE * span / (double)given->frames;
  return alike ||
         fail_with(error, "%s holds the truth, so it must have the trajectories, times and channels of %s",
                   truth->name, given->name);
}

static bool read_query(Application *application, const char *path, const Settings *settings, Purpose purpose,
                       GError **error) {
  if (purpose == FOR_A_FILE)
    return (application->query = read_query_points(application->model, path, error));
  return (application->query = read_data(application->model, path, settings, error)) &&
         check_truth(application->query, application->given, error);
}

// ---- Whether the model suits it

static bool check_kind(const Application *application, GError **error) {
  const Dataset *given = application->given, *query = application->query;
  DataFacts trained = application->model->description.facts;
  return check_suitable(given->name, given->facts, trained, error) &&
         (!query || check_query_dimensions(query->name, query->facts, trained, error));
}

static bool has_points(const Dataset *data, const HostTensor *trained) {
  g_autofree float *points = dataset_points(data);
  double difference = 0, size = 0;
  for (int64_t i = 0, count = shape_count(trained->shape); i < count; i++) {
    difference = fmax(difference, fabsf(points[i] - trained->values[i]));
    size = fmax(size, fabsf(trained->values[i]));
  }
  return difference <= TOLERANCE * size;
}

static bool check_points(const Application *application, GError **error) {
  const Dataset *given = application->given;
  const ModelFile *model = application->model;
  DataFacts trained = model->description.facts;
  if (is_on_grid(given->facts, trained) && !has_points(given, tensors_find(model->tensors, DATA_GRID)))
    warn_user("%s: the coordinates differ from those that the model was trained on", given->name);
  return check_knows_points(given->name, given->facts, trained, rollout_graphs(application->rollout).items[0],
                            error);
}

void warn_of_frames_left_out(const Rollout *rollout) {
  if (rollout->left_out)
    warn_user("%s: %" PRId64 " frames lie between the model's steps of %g, and are left out",
              rollout->request.given->name, rollout->left_out, rollout->request.cadence.step);
}

static void warn_of_novelty(const Rollout *rollout) {
  const RolloutRequest *request = &rollout->request;
  warn_of_frames_left_out(rollout);
  if (request->members > 1 && request->noise == 0 && !rollout_reads(rollout, CLOCK_STEP))
    warn_user("the model draws no random numbers and there is no --noise, so all members are the same");
  if (!rollout->prediction || rollout->dynamics == DYNAMICS_STEPS || request->cadence.restarts)
    return;
  double longest = timeline_time(&rollout->timeline, leap_end(&rollout->timeline, 0));
  if (longest > request->cadence.duration * (1 + TOLERANCE))
    warn_user("%s: lead times reach %g, but the model was trained only up to %g", request->given->name,
              longest, request->cadence.duration);
}

// ---- The rollout

// Scores follow the model's protocol. A file of predictions has the trajectories of its input.
static bool choose_runs(const Application *application, const RolloutOptions *options, Purpose purpose,
                        DataPart *part, GError **error) {
  const Dataset *given = application->given;
  if (options->start >= given->frames)
    return fail_with(error, "%s has %" PRId64 " frames, so --start %d is past the last", given->name,
                     given->frames, options->start);
  *part = dataset_whole(given);
  part->first_frame = options->start;
  part->frames -= options->start;
  Protocol protocol = application->model->description.protocol;
  if (options->window != AS_TRAINED)
    protocol.window = options->window;
  else if (purpose == FOR_A_FILE || protocol.window > part->frames)
    protocol.window = 0;
  return cut_into_windows(given, &protocol, part, error);
}

static bool plan_rollout(Application *application, const RolloutOptions *options, Purpose purpose,
                         GError **error) {
  const ModelFile *model = application->model;
  RolloutRequest request = options->request;
  request.given = application->given;
  request.query = application->query;
  request.history = model->description.protocol.history;
  request.cadence = model->description.cadence;
  if (!choose_runs(application, options, purpose, &request.part, error) ||
      !(application->rollout = rollout_create(model->description.module, &request, error)))
    return false;
  return !options->latent || application->rollout->encoding ||
         fail_with(error, "the model has no latent for --latent to write: it does not declare `encode`");
}

static bool check_tensors(const Application *application, const char *path, GError **error) {
  RolloutGraphs graphs = rollout_graphs(application->rollout);
  for (const Graph **graph = graphs.items; *graph; graph++)
    if (!check_model_serves(application->model, *graph, error)) {
      g_prefix_error(error, "%s, applied to %s: ", path, application->given->name);
      return false;
    }
  return true;
}

static bool run(Application *application, const Settings *settings, GError **error) {
  Progress *progress = &application->progress;
  Engine *engine = application->engine = open_engine(settings, progress, error);
  return engine && send_model(application->model, engine, error) &&
         roll_out(engine, application->rollout, (Tally){.report = progress_of_rollout, progress},
                  &application->forecast, error);
}

bool apply_model(Application *application, const Settings *settings, const RolloutOptions *options,
                 Purpose purpose, GError **error) {
  g_autofree char *path = model_file_in(settings->operand);
  if (settings->output && !(settings_check_output(settings, settings->output, path, error) &&
                            settings_check_output(settings, settings->output, options->query, error)))
    return false;
  bool ready = (application->model = model_file_read(path, error)) &&
               (application->given = read_data(application->model, settings->data, settings, error)) &&
               (!options->query || read_query(application, options->query, settings, purpose, error)) &&
               check_kind(application, error) && plan_rollout(application, options, purpose, error) &&
               check_points(application, error) && check_tensors(application, path, error);
  if (ready)
    warn_of_novelty(application->rollout);
  return ready && run(application, settings, error);
}

void application_clear(Application *application) {
  progress_clear(&application->progress);
  g_clear_pointer(&application->engine, engine_destroy);
  forecast_clear(&application->forecast);
  g_clear_pointer(&application->rollout, rollout_destroy);
  g_clear_pointer(&application->query, dataset_destroy);
  g_clear_pointer(&application->given, dataset_destroy);
  g_clear_pointer(&application->model, model_file_destroy);
}
