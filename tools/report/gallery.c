#include "tools/report/gallery.h"

#include "tools/report/samples.h"

// A value takes 8/3 bytes of the page.
enum { GALLERY_VALUES = 1200000, MOST_FIELDS = 8, FEW_FRAMES = 6, MOST_FRAMES = 256 };

// ---- Films

Film film_plan(const Outcome *outcome, int64_t run, int64_t values, int64_t most_frames) {
  Film film = {outcome, run, MIN(outcome->truth->facts.channels, MOST_FIELDS), 0, {0}};
  int64_t each = values / film.channels, shown = outcome->rollout->shown->len;
  film.cutout = cutout_create(outcome, run, each / MIN(shown, FEW_FRAMES));
  film.frames = MIN(MIN(shown, most_frames), MAX(each / film.cutout.points->len, FEW_FRAMES));
  return film;
}

void film_clear(Film *film) {
  cutout_clear(&film->cutout);
}

int64_t film_frame(const Film *film, int64_t frame) {
  return spread_pick(frame, film->frames, film->outcome->rollout->shown->len);
}

json_t *film_describe(const Film *film) {
  const Rollout *rollout = film->outcome->rollout;
  DataPart part = rollout->request.part;
  double start = shown_frame(rollout, rollout->given - 1).time;
  json_t *times = json_array();
  for (int64_t frame = 0; frame < film->frames; frame++)
    json_array_append_new(times, short_number(shown_frame(rollout, film_frame(film, frame)).time - start));
  return json_pack("{s:I, s:o, s:o, s:O}", "trajectory", (json_int_t)run_frame(part, film->run, 0).trajectory,
                   "window", part.windows > 1 ? json_integer(film->run % part.windows) : json_null(), "times",
                   times, "views", film->cutout.views);
}

// ---- The choice of runs

static int compare_errors(const void *a, const void *b, void *errors) {
  double first = json_number_value(json_array_get(errors, *(const int64_t *)a));
  double second = json_number_value(json_array_get(errors, *(const int64_t *)b));
  return (first > second) - (first < second);
}

GArray *rank_runs(const json_t *errors) {
  GArray *order = g_array_new(false, false, sizeof(int64_t));
  for (int64_t run = 0; run < (int64_t)json_array_size(errors); run++)
    if (json_is_number(json_array_get(errors, run)))
      g_array_append_val(order, run);
  g_array_sort_with_data(order, compare_errors, (void *)errors);
  return order;
}

ChosenRuns choose_runs_to_show(const json_t *errors) {
  g_autoptr(GArray) order = rank_runs(errors);
  if (order->len == 0)
    return (ChosenRuns){1, {0}};
  const int64_t *runs = (const int64_t *)order->data;
  return (ChosenRuns){(int)MIN(order->len, 2), {runs[(order->len - 1) / 2], runs[order->len - 1]}};
}

// ---- Pictures

// The caller frees them.
static double *take_frames(const Film *film, int64_t channel, Field (*field)(const Outcome *, FieldIndex)) {
  int64_t width = film->cutout.points->len;
  double *values = g_new0(double, film->frames *width);
  for (int64_t frame = 0; frame < film->frames; frame++)
    cutout_take(&film->cutout,
                field(film->outcome, (FieldIndex){film->run, film_frame(film, frame), channel}),
                values + frame * width);
  return values;
}

// The error has a layer of its own, since it may be far smaller than the steps of the others.
static json_t *picture_field(const Film *film, int64_t channel) {
  int64_t width = film->cutout.points->len;
  g_autofree double *truth = take_frames(film, channel, true_field);
  g_autofree double *error = take_frames(film, channel, predicted_field);
  for (int64_t i = 0; i < film->frames * width; i++)
    error[i] -= truth[i];
  json_t *layers = json_pack("{s:o, s:o}", "truth", encode_layer(truth, film->frames, width), "error",
                             encode_layer(error, film->frames, width));
  if (film->outcome->forecast->spread) {
    g_autofree double *spread = take_frames(film, channel, spread_field);
    json_object_set_new(layers, "spread", encode_layer(spread, film->frames, width));
  }
  return layers;
}

json_t *picture_runs(const Outcome *outcome, ChosenRuns chosen) {
  json_t *films = json_array();
  for (int i = 0, layers = outcome->forecast->spread ? 3 : 2; i < chosen.count; i++) {
    g_auto(Film) film =
        film_plan(outcome, chosen.runs[i], GALLERY_VALUES / chosen.count / layers, MOST_FRAMES);
    json_t *described = film_describe(&film), *fields = json_array();
    for (int64_t channel = 0; channel < film.channels; channel++)
      json_array_append_new(fields, picture_field(&film, channel));
    json_object_set_new(described, "fields", fields);
    json_array_append_new(films, described);
  }
  return films;
}
