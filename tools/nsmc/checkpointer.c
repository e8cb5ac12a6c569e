#include "tools/nsmc/checkpointer.h"

#include "runtime/files/output.h"
#include "tools/nsmc/interrupt.h"
#include "tools/nsmc/progress.h"

#include <inttypes.h>
#include <stdio.h>

static char *describe(const TrainingPlan *plan, Position position) {
  if (position.stage >= plan->stage_count)
    return g_strdup("the end of the training");
  return g_strdup_printf("step %" PRId64 " of `%s`", position.step, plan->stages[position.stage].name);
}

static bool resume(Checkpointer *checkpointer, GError **error) {
  const char *path = checkpointer->folder->checkpoint;
  if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
    fprintf(stderr, "%s has no checkpoint, so the run begins\n", checkpointer->folder->path);
    return true;
  }
  g_autofree char *device = NULL;
  if (!checkpoint_read(path, checkpointer->run, &checkpointer->start, &device, error))
    return false;
  g_autofree char *place = describe(checkpointer->plan, checkpointer->start.position);
  fprintf(stderr, "resuming from %s\n", place);
  if (device && !g_str_equal(device, engine_describe(checkpointer->engine))) {
    g_autofree char *printable = g_strescape(device, NULL);
    warn_user("the run was on another device (%s), so it may round otherwise from here on", printable);
  }
  return true;
}

bool checkpointer_open(Checkpointer *checkpointer, const Experiment *experiment, const TrainingPlan *plan,
                       const Engine *engine, const RunFolder *folder, GError **error) {
  const Settings *settings = experiment->settings;
  *checkpointer = (Checkpointer){settings,
                                 plan,
                                 engine,
                                 folder,
                                 describe_run(experiment->module, experiment->dataset, settings->seed),
                                 .written_at = seconds_now()};
  return !settings->resume || resume(checkpointer, error);
}

void checkpointer_clear(Checkpointer *checkpointer) {
  json_decref(checkpointer->run);
  g_clear_pointer(&checkpointer->start.tensors, tensors_destroy);
}

static bool wants(void *context, int64_t steps_done) {
  enum { DEFAULT_MINUTES = 5 };
  const Checkpointer *checkpointer = context;
  int every = checkpointer->settings->checkpoint_steps;
  double minutes = checkpointer->settings->checkpoint_minutes;
  return interrupt_is_pending() || (every && steps_done % every == 0) ||
         seconds_now() - checkpointer->written_at >= 60 * (minutes > 0 ? minutes : DEFAULT_MINUTES);
}

// The draft's name tells what a killed run has left from anything that the user keeps in the folder.
static bool keep(void *context, Snapshot snapshot, GError **error) {
  Checkpointer *checkpointer = context;
  const RunFolder *folder = checkpointer->folder;
  g_autofree char *place = describe(checkpointer->plan, snapshot.position);
  g_auto(Draft) draft = {g_strdup(folder->draft)};
  if (!checkpoint_write(snapshot, checkpointer->run, engine_describe(checkpointer->engine), draft.path,
                        error) ||
      !draft_publish(&draft, folder->checkpoint, error)) {
    g_prefix_error(error, "no checkpoint was written at %s, and any earlier one stands: ", place);
    return false;
  }
  checkpointer->written_at = seconds_now();
  g_autofree char *quoted = g_shell_quote(folder->path);
  return !interrupt_is_pending() ||
         fail_with(error, "interrupted at %s; to continue, run the command again with --resume -o %s", place,
                   quoted);
}

Keeper checkpointer_keeper(Checkpointer *checkpointer) {
  return (Keeper){wants, keep, checkpointer};
}
