#include "tools/nsmc/training_log.h"

#include "tools/nsmc/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define HEADER "stage,step,seconds,loss,validation_error\n"

TrainingLog training_log_begin(const char *path, Snapshot start) {
  return (TrainingLog){path, start.log_bytes, .origin = seconds_now() - start.seconds};
}

bool is_training_log(const char *path) {
  char line[sizeof HEADER] = HEADER;
  FILE *file = fopen(path, "re");
  bool is_log = file && (!fgets(line, sizeof line, file) || g_str_equal(line, HEADER));
  g_clear_pointer(&file, fclose);
  return is_log;
}

// The training is worth more than its log, which goes on when it can.
static void check(TrainingLog *log, bool succeeded) {
  enum { SECONDS_TO_RETRY = 5 };
  if (succeeded)
    return;
  if (log->retry_at == 0)
    warn_user("cannot write %s (%s), so it will lack some rows", log->path, g_strerror(errno));
  g_clear_pointer(&log->file, fclose);
  log->retry_at = log->seconds + SECONDS_TO_RETRY;
}

// Only whole lines are kept, since the file may have been cut short or edited.
static void open_log(TrainingLog *log) {
  g_autofree char *old = NULL;
  gsize size = 0;
  if (log->bytes > 0)
    g_file_get_contents(log->path, &old, &size, NULL);
  const char *last = old ? memrchr(old, '\n', MIN(size, (gsize)log->bytes)) : NULL;
  log->bytes = last ? last + 1 - old : 0;
  // In a stranger's folder, a link could lead to any file of the user's.
  int descriptor = open(log->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666);
  log->file = descriptor < 0 ? NULL : fdopen(descriptor, "a");
  check(log, log->file && ftruncate(fileno(log->file), log->bytes) == 0);
  if (log->file && log->bytes == 0)
    log->bytes = fprintf(log->file, HEADER);
}

static void write_row(TrainingLog *log) {
  if (log->losses == 0)
    return;
  double loss = log->loss_sum / (double)log->losses;
  log->loss_sum = 0;
  log->losses = 0;
  if (!log->file && log->seconds >= log->retry_at)
    open_log(log);
  if (!log->file)
    return;
  char error[32] = "";
  if (!isnan(log->validation_error))
    g_snprintf(error, sizeof error, "%.7g", log->validation_error);
  int written =
      fprintf(log->file, "%s,%" PRId64 ",%.3f,%.7g,%s\n", log->stage, log->step, log->seconds, loss, error);
  log->bytes += MAX(written, 0);
  bool is_stale = log->seconds - log->flushed_at >= 1; // for whoever follows the file
  log->flushed_at = is_stale ? log->seconds : log->flushed_at;
  check(log, written > 0 && (!is_stale || fflush(log->file) == 0));
}

// Every step has a row at first, then every tenth, and so on.
static bool ends_a_row(const TrainingLog *log) {
  enum { MOST_ROWS_IN_A_DECADE = 10000 };
  int64_t group = 1;
  while (log->step >= group * MOST_ROWS_IN_A_DECADE)
    group *= 10;
  return log->step % group == 0 || !isnan(log->validation_error);
}

void training_log_note(TrainingLog *log, TrainingNews news) {
  if (news.event == TRAINING_VALIDATED)
    log->validation_error = news.value;
  if (news.event != TRAINING_STEPPED)
    return;
  if (ends_a_row(log))
    write_row(log);
  log->stage = news.stage->name;
  log->step = news.step;
  log->seconds = seconds_now() - log->origin;
  log->loss_sum += news.value;
  log->losses++;
  log->validation_error = NAN;
}

void training_log_sync(TrainingLog *log) {
  write_row(log);
  check(log, !log->file || (fflush(log->file) == 0 && fsync(fileno(log->file)) == 0));
}

void training_log_clear(TrainingLog *log) {
  write_row(log);
  g_clear_pointer(&log->file, fclose);
}
