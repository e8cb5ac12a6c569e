#include "runtime/prediction/rollout.h"

#include "runtime/prediction/mapper.h"

#include <inttypes.h>
#include <math.h>

// ---- Frames

static double frame_time(const RolloutRequest *request, int64_t frame) {
  return request->given->times[request->part.first_frame + frame];
}

static void show(Rollout *rollout, int64_t state, int64_t frame, double time) {
  g_array_append_vals(rollout->shown, &(ShownFrame){state, frame, time}, 1);
}

// The frames of a history are as far apart as they were in training.
static bool show_start(Rollout *rollout, GError **error) {
  const RolloutRequest *request = &rollout->request;
  const char *name = request->given->name;
  double frames_per_step = request->history > 1 ? request->cadence.step / even_time_step(request->given) : 1;
  if (!(fabs(frames_per_step - round(frames_per_step)) <= TIME_TOLERANCE && round(frames_per_step) >= 1))
    return fail_with(error,
                     "%s: the model starts from %" PRId64 " frames that are %g apart, and it has none such",
                     name, request->history, request->cadence.step);
  rollout->given = MAX(request->history, 1);
  double needed = (double)(rollout->given - 1) * round(frames_per_step) + 1 + !request->times;
  if (needed > (double)request->part.frames)
    return fail_with(error, "%s: too few frames (%" PRId64 "): the start%s take%s %.0f", name,
                     request->part.frames, request->times ? "" : " and a later time to predict",
                     request->times ? "s" : "", needed);
  for (int64_t state = 0, spacing = llround(frames_per_step); state < rollout->given; state++)
    show(rollout, state, state * spacing, frame_time(request, state * spacing));
  return true;
}

// With no states yet.
static GArray *list_wanted(const RolloutRequest *request, ShownFrame start) {
  GArray *wanted = g_array_new(FALSE, FALSE, sizeof(ShownFrame));
  for (guint i = 0; request->times && i < request->times->len; i++)
    g_array_append_vals(wanted,
                        &(ShownFrame){0, NO_FRAME, start.time + g_array_index(request->times, double, i)}, 1);
  for (int64_t frame = start.frame + 1; !request->times && frame < request->part.frames; frame++)
    if ((request->part.frames - 1 - frame) % request->every == 0)
      g_array_append_vals(wanted, &(ShownFrame){0, frame, frame_time(request, frame)}, 1);
  return wanted;
}

static bool show_predictions(Rollout *rollout, GError **error) {
  const RolloutRequest *request = &rollout->request;
  ShownFrame start = shown_frame(rollout, rollout->given - 1);
  g_autoptr(GArray) list = list_wanted(request, start);
  const ShownFrame *wanted = (const ShownFrame *)list->data;
  g_autofree double *leads = g_new(double, list->len);
  g_autofree int64_t *states = g_new(int64_t, list->len);
  for (guint i = 0; i < list->len; i++)
    leads[i] = wanted[i].time - start.time;
  if (!timeline_plan(&rollout->timeline, rollout->dynamics, request->cadence, request->history, leads,
                     list->len, states, error))
    return false;
  for (guint i = 0; i < list->len; i++) {
    if (states[i] != OUT_OF_REACH)
      show(rollout, states[i], wanted[i].frame, wanted[i].time);
    else if (request->times)
      return fail_with(error, "the model moves in steps of %g, and cannot stop at %g", request->cadence.step,
                       leads[i]);
    rollout->left_out += states[i] == OUT_OF_REACH;
  }
  return true;
}

// Every state comes from the data, so there is no leap.
static void show_true_frames(Rollout *rollout) {
  const RolloutRequest *request = &rollout->request;
  ShownFrame first = {0, 0, frame_time(request, 0)};
  g_array_append_val(rollout->shown, first);
  g_autoptr(GArray) later = list_wanted(request, first);
  g_array_append_vals(rollout->shown, later->data, later->len);
  for (guint i = 0; i < rollout->shown->len; i++)
    g_array_index(rollout->shown, ShownFrame, i).state = i;
  rollout->given = 1;
  rollout->timeline.given = rollout->shown->len;
}

// ---- Graphs

DataFacts rollout_result_facts(const Rollout *rollout) {
  const RolloutRequest *request = &rollout->request;
  DataFacts facts = (request->query ? request->query : request->given)->facts;
  facts.channels = request->given->facts.channels;
  facts.parameters = request->given->facts.parameters;
  return facts;
}

static bool build_prediction(Rollout *rollout, Module *module, DataFacts facts, int64_t runs,
                             GError **error) {
  int64_t leap = leap_end(&rollout->timeline, 0) - leap_end(&rollout->timeline, -1);
  int64_t size = shape_count(rollout->state);
  facts.use.frames_at_once = leap;
  int64_t batch = suitable_batch(rollout->dynamics == DYNAMICS_ANY_TIME ? runs * leap : runs,
                                 rollout->dynamics == DYNAMICS_FRAMES ? size * leap : size);
  return (rollout->prediction = module_prediction(module, &facts, batch, error));
}

static bool build_coders(Rollout *rollout, Module *module, DataFacts facts, int64_t runs, GError **error) {
  DataFacts results = rollout_result_facts(rollout);
  results.use = facts.use;
  rollout->encoding = module_encoding(
      module, &facts, suitable_batch(runs * rollout->timeline.given, frame_size(facts)), error);
  return rollout->encoding &&
         (rollout->decoding = module_decoding(
              module, &results, suitable_batch(runs * rollout->shown->len, frame_size(results)), error));
}

bool check_decodes_anywhere(const Graph *decoding, GError **error) {
  return (decoding && graph_variable(decoding, CASE_POINTS)) ||
         fail_with(
             error,
             "the model cannot give its results at other points: that needs a `decode` that uses case.x");
}

static bool check_query(const Rollout *rollout, GError **error) {
  const Dataset *query = rollout->request.query, *given = rollout->request.given;
  if (!check_decodes_anywhere(rollout->decoding, error))
    return false;
  if (query->facts.points == POINTS_OWN && query->trajectories != given->trajectories)
    return fail_with(error, "%s has points for %" PRId64 " trajectories, but %s has %" PRId64, query->name,
                     query->trajectories, given->name, given->trajectories);
  return true;
}

static bool plan(Rollout *rollout, Module *module, GError **error) {
  const RolloutRequest *request = &rollout->request;
  DataFacts facts = request->given->facts;
  facts.use.history = request->history;
  if (!module_find_latent(module, &facts, error))
    return false;
  bool latent = facts.use.latent.rank > 0;
  rollout->state = latent ? facts.use.latent : shape_remove(batch_shape(facts, 1), 0);
  int64_t runs = run_count(request->part) * request->members;
  if (request->kind == ROLLOUT_FORECAST) {
    if (!show_start(rollout, error) || !show_predictions(rollout, error) ||
        !build_prediction(rollout, module, facts, runs, error))
      return false;
  } else if (!latent) {
    return fail_with(error, "the model has no latent: it does not declare `encode` and `decode`");
  } else if (request->token >= rollout->state.size[0]) {
    return fail_with(error, "the latent has %" PRId64 " tokens, numbered from 0, and none is %" PRId64,
                     rollout->state.size[0], request->token);
  } else {
    show_true_frames(rollout);
  }
  return (!latent || build_coders(rollout, module, facts, runs, error)) &&
         (!request->query || check_query(rollout, error));
}

Rollout *rollout_create(Module *module, const RolloutRequest *request, GError **error) {
  g_autoptr(Rollout) rollout = g_new(Rollout, 1);
  *rollout = (Rollout){.request = *request,
                       .dynamics = module_dynamics(module),
                       .shown = g_array_new(FALSE, FALSE, sizeof(ShownFrame))};
  rollout->request.every = MAX(request->every, 1);
  rollout->request.members = MAX(request->members, 1);
  return plan(rollout, module, error) ? g_steal_pointer(&rollout) : NULL;
}

void rollout_destroy(Rollout *rollout) {
  timeline_clear(&rollout->timeline);
  g_array_unref(rollout->shown);
  graph_destroy(rollout->encoding);
  graph_destroy(rollout->prediction);
  graph_destroy(rollout->decoding);
  g_free(rollout);
}

RolloutGraphs rollout_graphs(const Rollout *rollout) {
  const Graph *all[] = {rollout->encoding, rollout->prediction, rollout->decoding};
  RolloutGraphs graphs = {0};
  for (size_t i = 0, count = 0; i < G_N_ELEMENTS(all); i++)
    if (all[i])
      graphs.items[count++] = all[i];
  return graphs;
}

bool rollout_reads(const Rollout *rollout, const char *variable) {
  RolloutGraphs graphs = rollout_graphs(rollout);
  for (const Graph **graph = graphs.items; *graph; graph++)
    if (graph_variable(*graph, variable))
      return true;
  return false;
}
