#include "tools/nsmc/display.h"

#include "tools/nsmc/ranks.h"
#include "tools/nsmc/report.h"

#include <inttypes.h>
#include <math.h>

Display display_begin(Progress *progress, const Engine *engine, TrainingLog *log) {
  return (Display){progress, engine, log, .device = g_strdup(engine_describe(engine))};
}

void display_clear(Display *display) {
  g_free(display->device);
}

// Compiling a stage may have put the device on a slower path.
static void show_stage(Display *display, Traffic traffic) {
  display->averaged = 0;
  display->validation_error = NAN;
  if (!g_str_equal(display->device, engine_describe(display->engine))) {
    g_free(display->device);
    display->device = g_strdup(engine_describe(display->engine));
    fprintf(stderr, "device: %s\n", display->device);
  }
  if (traffic.rounds)
    fprintf(stderr, "exchange: %sB a step; rounds %d, buckets %d, overlapped %.0f %%\n",
            with_prefix(traffic.bytes).text, traffic.rounds, traffic.buckets,
            100 * (double)traffic.early_bytes / (double)traffic.bytes);
}

static void show_progress(const Display *display, TrainingNews news) {
  if (!progress_due(display->progress, news.step, news.steps))
    return;
  g_autoptr(GString) note = g_string_new(NULL);
  g_string_printf(note, "loss %#.4g", display->loss);
  if (!isnan(display->validation_error))
    g_string_append_printf(note, "  validation %#.4g", display->validation_error);
  progress_show(display->progress, news.stage->name, news.step, news.steps, note->str);
}

// Only a time budget gives a stage such lengths.
static void warn_of_length(TrainingNews news) {
  enum { STEPS_TO_KNOW_THE_PACE = 10000, FEW_STEPS = 100 };
  if (news.event == TRAINING_STEPPED && news.step == STEPS_TO_KNOW_THE_PACE &&
      news.steps == CLOCK_LIMIT - 1 && news.stage->steps < news.steps)
    warn_user("at this pace `%s` will end before its time, at the limit of %" PRId64
              " steps; a larger batch would use it all",
              news.stage->name, news.steps);
  if (news.event == TRAINING_ENDED && news.steps < MIN(FEW_STEPS, news.stage->steps) &&
      !news.stage->selection.patience)
    warn_user("`%s` had time for only %" PRId64 " of its steps; raise --minutes, or its declared share",
              news.stage->name, news.steps);
}

static void show(void *context, TrainingNews news) {
  enum { AVERAGED_STEPS = 20 };
  Display *display = context;
  ranks_note_progress();
  if (display->log)
    training_log_note(display->log, news);
  switch (news.event) {
  case TRAINING_READY:
    show_stage(display, news.traffic);
    progress_due(display->progress, news.step, news.steps);
    break;
  case TRAINING_STEPPED:
    display->averaged = MIN(display->averaged + 1, AVERAGED_STEPS);
    display->loss += (news.value - display->loss) / (double)display->averaged;
    show_progress(display, news);
    break;
  case TRAINING_VALIDATED:
    display->validation_error = news.value;
    break;
  case TRAINING_ENDED:
    if (display->progress->active) // it ended sooner than it was to
      show_progress(display, news);
    break;
  case TRAINING_CHOSE:
    if (news.step == 0)
      warn_user("no validation of `%s` gave a finite error, so it keeps its last weights", news.stage->name);
    else
      fprintf(stderr, "%s: keeping the weights of step %" PRId64 ", whose validation error is %#.4g\n",
              news.stage->name, news.step, news.value);
    break;
  case TRAINING_DIVERGED:
    progress_clear(display->progress);
    fputs("the numbers are no longer finite; looking for the cause\n", stderr);
    break;
  }
  warn_of_length(news);
}

static void show_encoding(void *progress, int64_t done, int64_t total) {
  ranks_note_progress();
  progress_of_encoding(progress, done, total);
}

static void note_validation(G_GNUC_UNUSED void *context, G_GNUC_UNUSED int64_t done,
                            G_GNUC_UNUSED int64_t total) {
  ranks_note_progress();
}

TrainingWatch display_watch(Display *display) {
  return (TrainingWatch){
      show, display, {.report = show_encoding, display->progress}, {.report = note_validation}};
}
