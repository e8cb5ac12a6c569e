#include "tools/nsmc/progress.h"

#include "runtime/selftest/selftest.h"
#include "tools/nsmc/terminal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, DEFAULT_COLUMNS = 80 };
static const double REDRAW_SECONDS = 0.1, LINE_SECONDS = 10;

double seconds_now(void) {
  return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

// 0 unless standard error is a terminal that can redraw a line.
static int terminal_columns(void) {
  struct winsize size;
  if (g_strcmp0(g_getenv("TERM"), "dumb") == 0 || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0)
    return 0;
  return size.ws_col ? size.ws_col : DEFAULT_COLUMNS;
}

bool progress_due(Progress *progress, int64_t done, int64_t total) {
  double now = seconds_now();
  if (!progress->active)
    *progress = (Progress){.active = true, .start = now, .last_shown = now, .first_done = done};
  double waited = now - progress->last_shown;
  return done == total || waited >= LINE_SECONDS || (waited >= REDRAW_SECONDS && terminal_columns());
}

static void append_duration(GString *line, double seconds) {
  long whole = lround(seconds);
  if (whole < 60)
    g_string_append_printf(line, "%.1f s", seconds);
  else if (whole < 3600)
    g_string_append_printf(line, "%ld min %02ld s", whole / 60, whole % 60);
  else
    g_string_append_printf(line, "%ld h %02ld min", whole / 3600, whole / 60 % 60);
}

static void append_pace(GString *line, const Progress *progress, int64_t done, int64_t total) {
  double elapsed = progress->last_shown - progress->start;
  if (done <= progress->first_done || elapsed <= 0)
    return;
  double rate = (double)(done - progress->first_done) / elapsed;
  g_string_append_printf(line, "  %.*f/s  ", rate < 100, rate);
  append_duration(line, done == total ? elapsed : (double)(total - done) / rate);
  g_string_append(line, done == total ? "" : " left");
}

void progress_show(Progress *progress, const char *label, int64_t done, int64_t total, const char *note) {
  progress->last_shown = seconds_now();
  int columns = terminal_columns();
  g_autoptr(GString) line = g_string_new(label);
  g_string_append_printf(line, " %" PRId64 "/%" PRId64 "%s%s", done, total, *note ? "  " : "", note);
  append_pace(line, progress, done, total);
  // On a narrow terminal the bar gives way to the figures.
  if (columns > (int)line->len + BAR_WIDTH + 3) {
    g_autoptr(GString) bar = g_string_new(" [");
    for (int64_t cell = 1; cell <= BAR_WIDTH; cell++)
      g_string_append_c(bar, cell * total <= done * BAR_WIDTH ? '#' : '-');
    g_string_insert(line, (gssize)strlen(label), g_string_append_c(bar, ']')->str);
  }

  progress->active = done < total;
  progress->drawn = columns && progress->active;
  // A line that wrapped could not be redrawn.
  if (columns)
    fprintf(stderr, "\r%.*s\033[K%s", columns - 1, line->str, progress->drawn ? "" : "\n");
  else
    fprintf(stderr, "%s\n", line->str);
}

void progress_clear(Progress *progress) {
  if (progress->drawn)
    fputc('\n', stderr);
  *progress = (Progress){0};
}

void progress_of_encoding(void *progress, int64_t done, int64_t total) {
  if (progress_due(progress, done, total))
    progress_show(progress, "encode", done, total, "frames");
}

void progress_of_generation(void *progress, int64_t done, int64_t total) {
  if (progress_due(progress, done, total))
    progress_show(progress, "generate", done, total, "trajectories");
}

void progress_of_rollout(void *progress, int64_t done, int64_t total) {
  if (progress_due(progress, done, total))
    progress_show(progress, "predict", done, total, "");
}

static void progress_of_compilation(void *progress, int done, int total) {
  if (progress_due(progress, done, total))
    progress_show(progress, "compile", done, total, "kernels");
}

Engine *open_untested_engine(const Settings *settings, Progress *progress, GError **error) {
  EngineOptions options = settings->engine;
  options.on_compile = progress_of_compilation;
  options.context = progress;
  Engine *engine = engine_create(&options, error);
  if (engine)
    fprintf(stderr, "device: %s\n", engine_describe(engine));
  return engine;
}

Engine *open_engine(const Settings *settings, Progress *progress, GError **error) {
  g_autoptr(Engine) engine = open_untested_engine(settings, progress, error);
  if (!engine)
    return NULL;
  if (!engine_is_host(engine) && !selftest_once(engine, error)) {
    g_prefix_error(error,
                   "the GPU is not used until it passes its self-test (--device cpu does without it): ");
    return NULL;
  }
  return engine_write_scalar(engine, CLOCK_SEED, settings->seed, error) ? g_steal_pointer(&engine) : NULL;
}

void warn_user(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  print_line(stderr, "nsmc: warning: %s", message);
}
