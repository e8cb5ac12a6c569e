#include "tools/report/pages.h"

#include "compiler/print/page.h"
#include "tools/report/gallery.h"
#include "tools/report/latent_view.h"
#include "tools/report/loss_curves.h"
#include "tools/report/metric_names.h"
#include "tools/report/samples.h"

#include <string.h>

extern const EmbeddedFile EMBEDDED_REPORT[];

// ---- Metrics, cut down to what plots can show

enum { ALL_FIELDS = 128, ALL_FRAMES = 4000, FEW_FRAMES = 24, MOST_FRAMES = 500 };

static json_t *thin_list(const json_t *list, int64_t most, double origin) {
  json_t *thinned = json_array();
  int64_t length = (int64_t)json_array_size(list), picks = MIN(length, most);
  for (int64_t i = 0; i < picks; i++) {
    const json_t *item = json_array_get(list, spread_pick(i, picks, length));
    json_array_append_new(thinned, json_is_number(item) ? short_number(json_number_value(item) - origin)
                                                        : json_null());
  }
  return thinned;
}

// Lists of one length keep the same places.
static json_t *thin_figures(const json_t *figures, int64_t most) {
  json_t *thinned = json_object(), *value;
  const char *key;
  json_object_foreach((json_t *)figures, key, value) {
    if (json_is_array(value))
      json_object_set_new(thinned, key, thin_list(value, most, 0));
    else
      json_object_set(thinned, key, value);
  }
  return thinned;
}

static json_t *sorted_errors(const json_t *errors) {
  g_autoptr(GArray) order = rank_runs(errors);
  json_t *sorted = json_array();
  for (guint i = 0; i < order->len; i++)
    json_array_append(sorted, json_array_get(errors, g_array_index(order, int64_t, i)));
  return sorted;
}

// Its times become lead times, and its runs' errors are sorted.
static json_t *thin_metrics(const json_t *metrics, int runs) {
  const json_t *fields = json_object_get(metrics, "fields"), *times = json_object_get(metrics, "times");
  int64_t all = (int64_t)json_array_size(fields), kept = MIN(all, MAX(ALL_FIELDS / runs, 1));
  int64_t most = CLAMP(ALL_FRAMES / runs / (kept + 1), FEW_FRAMES, MOST_FRAMES);
  json_t *list = json_array(), *thinned = thin_figures(metrics, most);
  for (int64_t i = 0; i < kept; i++)
    json_array_append_new(list, thin_figures(json_array_get(fields, i), most));
  size_t start = json_array_size(times) - 1 - json_integer_value(json_object_get(metrics, "frames"));
  g_autoptr(JsonValue) errors = sorted_errors(json_object_get(metrics, "relative_l2_by_run"));
  json_object_update_new(
      thinned, json_pack("{s:o, s:I, s:o, s:o}", "fields", list, "field_count", (json_int_t)all, "times",
                         thin_list(times, most, json_number_value(json_array_get(times, start))),
                         "relative_l2_by_run", thin_list(errors, most, 0)));
  return thinned;
}

static json_t *describe_runs(const ScoredRun *runs, int count) {
  json_t *list = json_array(), *names = json_array();
  for (const ScoredRun *run = runs; run < runs + count; run++)
    json_array_append_new(list,
                          json_pack("{s:o, s:o, s:o}", "name", json_of_bytes(run->name), "metrics",
                                    thin_metrics(run->metrics, count), "stages", read_loss_curves(run->log)));
  for (const MetricName *name = METRIC_NAMES; name->key; name++)
    if (any_run_has(runs, count, name->key))
      json_array_append_new(
          names, json_pack("{s:s, s:s, s:i}", "key", name->key, "title", name->title, "power", name->power));
  return json_pack("{s:s, s:o, s:o}", "version", NSM_VERSION, "runs", list, "metrics", names);
}

bool any_run_has(const ScoredRun *runs, int count, const char *key) {
  for (int i = 0; i < count; i++)
    if (has_metric(runs[i].metrics, key))
      return true;
  return false;
}

GString *comparison_page(const ScoredRun *runs, int count, bool one_test) {
  g_autoptr(JsonValue) data = describe_runs(runs, count);
  json_object_set_new(data, "tests_differ", json_boolean(!one_test));
  return page_assemble("Comparison of runs", EMBEDDED_REPORT, data);
}

// ---- One run

// The last word of its data set's name, unless that says less than the axis's letter would.
static json_t *describe_axis(const Dataset *data, int axis) {
  const Provenance *provenance = data->provenance;
  bool named = provenance && (int)provenance->coordinate_units->len == space_dimensions(data->facts);
  const char *path = named ? provenance->layout.coordinates[axis] : "", *slash = strrchr(path, '/');
  const char *name = slash ? slash + 1 : path,
             *units = named ? provenance->coordinate_units->pdata[axis] : NULL;
  return json_pack("{s:o, s:o}", "name",
                   *name && !strpbrk(name, "*@[-") ? json_of_bytes(name) : json_stringn(&"xyz"[axis], 1),
                   "units", units ? json_of_bytes(units) : json_null());
}

// The lead time of the last frame that training saw, if there are later ones.
static double end_of_seen(const Rollout *rollout, int64_t seen) {
  for (int64_t shown = rollout->given; seen && shown < rollout->shown->len; shown++)
    if (shown_frame(rollout, shown).frame >= seen)
      return shown_frame(rollout, shown - 1).time - shown_frame(rollout, rollout->given - 1).time;
  return NAN;
}

static json_t *describe_setting(const Report *report) {
  const Dataset *data = report->outcome->truth;
  const RolloutRequest *request = &report->outcome->rollout->request;
  json_t *axes = json_array();
  for (int axis = 0; axis < space_dimensions(data->facts); axis++)
    json_array_append_new(axes, describe_axis(data, axis));
  g_autoptr(JsonValue) source = module_save(report->module);
  // clang-format off
  return json_pack("{s:o, s:o, s:o, s:I, s:f, s:b, s:o, s:O}",
      "data", json_of_bytes(request->given->name),
      "grid", data->facts.points == POINTS_GRID ? shape_to_json(data->facts.grid) : json_null(),
      "axes", axes,
      "members", (json_int_t)request->members,
      "noise", request->noise,
      "reconstructs", request->kind == ROLLOUT_RECONSTRUCTION,
      "seen", number_or_null(end_of_seen(report->outcome->rollout, report->seen)),
      "constants", json_object_get(source, "constants"));
  // clang-format on
}

GString *report_page(const Report *report, GError **error) {
  g_autoptr(JsonValue) data = describe_runs(&report->run, 1);
  ChosenRuns chosen = choose_runs_to_show(json_object_get(report->run.metrics, "relative_l2_by_run"));
  json_object_set_new(data, "setting", describe_setting(report));
  json_object_set_new(data, "films", picture_runs(report->outcome, chosen));
  if (report->outcome->forecast->latent) {
    json_t *latent = picture_latent(report->engine, report->outcome, chosen.runs[0], error);
    if (!latent)
      return NULL;
    json_object_set_new(data, "latent", latent);
  }
  return page_assemble(report->run.name, EMBEDDED_REPORT, data);
}
