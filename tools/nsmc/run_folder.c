#include "tools/nsmc/run_folder.h"

#include "compiler/ir/printable.h"
#include "runtime/files/model_file.h"
#include "tools/nsmc/progress.h"
#include "tools/nsmc/training_log.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define DRAFT_NAME ".checkpoint-draft"

// out/NAME, out/NAME-2... Making the folder is what claims it, so runs that start together get one each.
static char *make_fresh_folder(const char *source, GError **error) {
  g_autofree char *base = g_path_get_basename(source), *name = printable_line(base);
  if (g_str_has_suffix(name, ".nsm"))
    *strrchr(name, '.') = '\0';
  for (int number = 1;; number++) {
    g_autofree char *folder =
        number == 1 ? g_strdup_printf("out/%s", name) : g_strdup_printf("out/%s-%d", name, number);
    if (g_mkdir_with_parents("out", 0777) == 0 && g_mkdir(folder, 0777) == 0)
      return g_steal_pointer(&folder);
    if (errno != EEXIST) {
      fail_with(error, "cannot make the folder %s: %s; choose another with -o", folder, g_strerror(errno));
      return NULL;
    }
  }
}

static bool is_at(int descriptor, const char *path) {
  struct stat open, named;
  return fstat(descriptor, &open) == 0 && stat(path, &named) == 0 && open.st_ino == named.st_ino;
}

// The system lets go of the lock however the process ends. A run removes the file as it leaves, so a lock on
// a file that has gone meanwhile is worth nothing.
static bool lock(RunFolder *folder, GError **error) {
  while (folder->lock < 0) {
    int descriptor = open(folder->lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0)
      return fail_with(error, "cannot write in the folder %s: %s", folder->path, g_strerror(errno));
    int cause = flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (cause != EWOULDBLOCK && is_at(descriptor, folder->lock_path))
      folder->lock = descriptor;
    else
      close(descriptor);
    if (cause == EWOULDBLOCK)
      return fail_with(error, "another run is using the folder %s; wait for it, or choose another with -o",
                       folder->path);
    if (cause)
      warn_user("cannot lock %s (%s), so nothing keeps a second run out of it", folder->path,
                g_strerror(cause));
  }
  return true;
}

// Those of a run that was killed while it wrote.
static void remove_drafts(const RunFolder *folder) {
  g_autoptr(GDir) listing = g_dir_open(folder->path, 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *path = g_build_filename(folder->path, name, NULL);
    if (g_str_has_prefix(name, DRAFT_NAME))
      g_unlink(path);
  }
}

RunFolder *run_folder_claim(const Settings *settings, GError **error) {
  bool is_new = !settings->output || !g_file_test(settings->output, G_FILE_TEST_EXISTS);
  char *path = settings->output ? g_strdup(settings->output) : make_fresh_folder(settings->operand, error);
  if (!path)
    return NULL;
  g_autoptr(RunFolder) folder = g_new(RunFolder, 1);
  *folder = (RunFolder){.path = path,
                        .model = g_build_filename(path, MODEL_FILE_NAME, NULL),
                        .metrics = g_build_filename(path, METRICS_NAME, NULL),
                        .report = g_build_filename(path, "report.html", NULL),
                        .checkpoint = g_build_filename(path, CHECKPOINT_NAME, NULL),
                        .log = g_build_filename(path, LOG_NAME, NULL),
                        .interim = g_build_filename(path, "interim.safetensors", NULL),
                        .last_finite = g_build_filename(path, "last-finite.safetensors", NULL),
                        .draft = g_build_filename(path, DRAFT_NAME, NULL),
                        .lock_path = g_build_filename(path, ".nsmc-lock", NULL),
                        .lock = -1,
                        .is_new = is_new};
  if (g_mkdir_with_parents(path, 0777) != 0) {
    fail_with(error, "cannot make the folder %s: %s", path, g_strerror(errno));
    return NULL;
  }
  if (!lock(folder, error))
    return NULL;
  remove_drafts(folder);
  return g_steal_pointer(&folder);
}

// The checkpoint comes first.
#define RESULTS(folder)                                                                                      \
  (folder)->checkpoint, (folder)->model, (folder)->interim, (folder)->metrics, (folder)->report,             \
      (folder)->last_finite, (folder)->log

void run_folder_empty(const RunFolder *folder) {
  const char *paths[] = {RESULTS(folder)};
  for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
    g_unlink(paths[i]);
}

void run_folder_release(RunFolder *folder) {
  if (folder->lock >= 0) {
    g_unlink(folder->lock_path);
    close(folder->lock);
  }
  if (folder->is_new)
    g_rmdir(folder->path);
  char *paths[] = {folder->path, folder->draft, folder->lock_path, RESULTS(folder)};
  for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
    g_free(paths[i]);
  g_free(folder);
}

bool run_folder_check(const RunFolder *folder, const Settings *settings, const Dataset *dataset,
                      GError **error) {
  bool resumable = g_file_test(folder->checkpoint, G_FILE_TEST_EXISTS);
  bool may_replace = settings->force || (settings->resume && resumable);
  const char *paths[] = {RESULTS(folder)};
  for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
    // A run that ended before its first checkpoint may begin again.
    bool is_spare = paths[i] == folder->last_finite || (paths[i] == folder->log && is_training_log(paths[i]));
    if (!may_replace && !is_spare && g_file_test(paths[i], G_FILE_TEST_EXISTS))
      return fail_with(error, "%s exists; %schoose another folder with -o, or replace it with --force",
                       paths[i], resumable ? "continue that run with --resume, " : "");
    if (!settings_check_output(settings, paths[i], NULL, error) ||
        !check_output_spares(dataset, paths[i], error))
      return false;
  }
  return true;
}

char *file_of_run(const char *folder_or_file, const char *name) {
  g_autofree char *parent = g_path_get_dirname(folder_or_file);
  return g_build_filename(g_file_test(folder_or_file, G_FILE_TEST_IS_DIR) ? folder_or_file : parent, name,
                          NULL);
}
