#include "tools/nsmc/checkpointer.h"

#include "runtime/files/json.h"
#include "runtime/files/output.h"
#include "tools/nsmc/interrupt.h"
#include "tools/nsmc/progress.h"
#include "tools/nsmc/ranks.h"
#include "tools/nsmc/terminal.h"

#include <inttypes.h>
#include <stdio.h>

static bool resume(Checkpointer *checkpointer, GError **error) {
  const char *folder = checkpointer->settings->output;
  g_autofree char *path = g_build_filename(folder, CHECKPOINT_NAME, NULL);
  if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
    print_line(stderr, "%s has no checkpoint, so the run begins", folder);
    return true;
  }
  g_autofree char *device = NULL;
  if (!checkpoint_read(path, checkpointer->run, checkpointer->plan, &checkpointer->start, &device, error))
    return false;
  g_autofree char *place = describe_position(checkpointer->plan, checkpointer->start.position);
  fprintf(stderr, "resuming from %s\n", place);
  if (checkpointer->settings->from)
    fputs("the run has begun, so --from is not read again\n", stderr);
  if (device && !g_str_equal(device, engine_describe(checkpointer->engine))) {
    g_autofree char *printable = g_strescape(device, NULL);
    warn_user("the run was on another device (%s), so it may round otherwise from here on", printable);
  }
  return true;
}

bool checkpointer_open(Checkpointer *checkpointer, const Experiment *experiment, const TrainingPlan *plan,
                       const Engine *engine, const RunFolder *folder, GError **error) {
  const Settings *settings = experiment->settings;
  *checkpointer =
      (Checkpointer){settings,
                     plan,
                     engine,
                     folder,
                     {.module = experiment->module,
                      .facts = experiment->dataset->facts,
                      .layout = experiment->layout,
                      .protocol = experiment->protocol,
                      .cadence = plan->cadence,
                      .provenance = experiment->dataset->provenance},
                     describe_run(experiment->module, experiment->dataset, settings->seed, settings->minutes),
                     .written_at = seconds_now()};
  return !settings->resume || resume(checkpointer, error);
}

static bool check_ranks(const Checkpointer *checkpointer, const TensorSet *weights, GError **error) {
  g_autoptr(GString) run = json_to_text(checkpointer->run, JSON_COMPACT);
  const TensorSet *start = checkpointer->start.tensors ? checkpointer->start.tensors : weights;
  g_autofree char *state = g_strdup_printf("%" PRIu32, start ? checksum_of_tensors(start) : 0);
  g_autofree char *device = g_strdup_printf("%d %d", engine_is_host(checkpointer->engine),
                                            checkpointer->settings->engine.precision);
  return ranks_check_same(run->str, "differ in their .nsm files, constants, seed, --minutes or data",
                          error) &&
         ranks_check_same(state,
                          "begin with different weights; the folder of -o, and the file of --from, must be "
                          "ones that they share",
                          error) &&
         ranks_check_same(
             device,
             "differ in their kind of device or precision; give them the same --device and --precision",
             error);
}

bool checkpointer_begin(Checkpointer *checkpointer, const TensorSet *weights, GError **error) {
  const RunFolder *folder = checkpointer->folder;
  if (!check_ranks(checkpointer, weights, error))
    return false;
  if (folder && !checkpointer->start.tensors)
    run_folder_empty(folder);
  if (folder)
    checkpointer->log = training_log_begin(folder->log, checkpointer->start);
  return true;
}

void checkpointer_clear(Checkpointer *checkpointer) {
  training_log_clear(&checkpointer->log);
  json_decref(checkpointer->run);
  g_clear_pointer(&checkpointer->start.tensors, tensors_destroy);
}

static Keeping wants(void *context, int64_t steps_done) {
  enum { DEFAULT_MINUTES = 5 };
  const Checkpointer *checkpointer = context;
  if (interrupt_is_pending())
    return KEEP_AND_STOP;
  int every = checkpointer->settings->checkpoint_steps;
  double minutes = checkpointer->settings->checkpoint_minutes;
  bool is_due = (every && steps_done % every == 0) ||
                seconds_now() - checkpointer->written_at >= 60 * (minutes > 0 ? minutes : DEFAULT_MINUTES);
  return checkpointer->folder && is_due ? KEEP_AND_GO_ON : KEEP_NOTHING;
}

// The draft's name tells what a killed run has left from anything that the user keeps in the folder.
static bool write_snapshot(Checkpointer *checkpointer, Snapshot snapshot, const char *path, GError **error) {
  training_log_sync(&checkpointer->log);
  snapshot.log_bytes = checkpointer->log.bytes;
  g_auto(Draft) draft = {g_strdup(checkpointer->folder->draft)};
  return checkpoint_write(snapshot, checkpointer->run, engine_describe(checkpointer->engine), draft.path,
                          error) &&
         draft_publish(&draft, path, error);
}

// Only the last stage has a whole model.
static bool write_interim(const Checkpointer *checkpointer, Snapshot snapshot, GError **error) {
  if (snapshot.position.stage != checkpointer->plan->stage_count - 1 || snapshot.position.step == 0)
    return true;
  g_autoptr(TensorSet) set = tensors_create();
  copy_chosen_weights(set, snapshot.tensors);
  tensors_copy(set, DATA_PREFIX, snapshot.tensors, DATA_PREFIX);
  g_auto(Draft) draft = {g_strdup(checkpointer->folder->draft)};
  return model_file_write(&checkpointer->model, set, draft.path, error) &&
         draft_publish(&draft, checkpointer->folder->interim, error);
}

// The last finite state is usually far gone, so it does not replace the checkpoint.
static bool keep(void *context, Snapshot snapshot, Keeping keeping, GError **error) {
  Checkpointer *checkpointer = context;
  const RunFolder *folder = checkpointer->folder;
  if (keeping == KEEP_FOR_INSPECTION) {
    checkpointer->has_kept_last_finite = write_snapshot(checkpointer, snapshot, folder->last_finite, NULL);
    return true;
  }
  if (!write_snapshot(checkpointer, snapshot, folder->checkpoint, error)) {
    g_autofree char *place = describe_position(checkpointer->plan, snapshot.position);
    g_prefix_error(error, "no checkpoint was written at %s, and any earlier one stands: ", place);
    return false;
  }
  checkpointer->written_at = seconds_now();
  return write_interim(checkpointer, snapshot, error);
}

Keeper checkpointer_keeper(Checkpointer *checkpointer) {
  return (Keeper){wants, keep, checkpointer};
}

void checkpointer_advise(const Checkpointer *checkpointer, GError **error) {
  const RunFolder *folder = checkpointer->folder;
  if (folder && g_error_matches(*error, ENGINE_ERROR, ENGINE_ERROR_STOPPED)) {
    g_autofree char *quoted = g_shell_quote(folder->path);
    append_to_error(error, "; to continue, run the command again with --resume -o %s", quoted);
  } else if (folder && checkpointer->has_kept_last_finite) {
    append_to_error(error,
                    "\n  the last finite state is in %s, and any checkpoint stands; --from takes either",
                    folder->last_finite);
  }
}
