#include "tools/nsmc/rollout_options.h"

#include <math.h>
#include <string.h>

enum { MOST_TIMES = 1 << 20, MOST_MEMBERS = 1 << 16, NO_TOKEN = G_MININT };

// As they were typed.
typedef struct {
  char *window, *times;
  int every, members, token;
  gboolean reconstruct;
} Words;

static bool parse_number(const char *text, double *number) {
  char *end;
  *number = g_ascii_strtod(text, &end);
  return end > text && !*end && isfinite(*number);
}

// A time, or first:last:step.
static bool append_times(GArray *times, const char *item) {
  g_auto(GStrv) words = g_strsplit(item, ":", -1);
  double first, last, step = 1;
  guint count = g_strv_length(words);
  if ((count != 1 && count != 3) || !parse_number(words[0], &first) ||
      !parse_number(words[count / 2], &last) || (count == 3 && !parse_number(words[2], &step)))
    return false;
  double steps = floor((last - first) / step + 1e-6);
  if (!(step > 0 && steps >= 0 && steps + times->len < MOST_TIMES) ||
      first <= (times->len ? g_array_index(times, double, times->len - 1) : 0))
    return false;
  for (int i = 0; i <= steps; i++)
    g_array_append_vals(times, &(double){first + i * step}, 1);
  return true;
}

static bool parse_times(RolloutRequest *request, const char *list, GError **error) {
  GArray *times = g_array_new(FALSE, FALSE, sizeof(double));
  request->times = times;
  g_auto(GStrv) items = g_strsplit(list, ",", -1);
  bool valid = *items;
  for (char **item = items; valid && *item; item++)
    valid = append_times(times, *item);
  return valid || fail_usage(error,
                             "--times takes lead times that increase from above 0, as 0.1,0.25 or as "
                             "first:last:step, and at most %d; not \"%s\"",
                             MOST_TIMES, list);
}

static bool parse_window(int64_t *window, const char *word, GError **error) {
  *window = word ? 0 : AS_TRAINED;
  return !word || strcmp(word, "none") == 0 ||
         g_ascii_string_to_signed(word, 10, 1, G_MAXINT, window, NULL) ||
         fail_usage(error, "--window takes a number of frames or none, not \"%s\"", word);
}

static bool settle(RolloutOptions *options, const Words *words, GError **error) {
  RolloutRequest *request = &options->request;
  if (words->every < 1 || words->members < 1 || words->members > MOST_MEMBERS)
    return fail_usage(error, "--every and --members must be at least 1, and --members at most %d",
                      MOST_MEMBERS);
  if (options->start < 0 || !(request->noise >= 0 && isfinite(request->noise)) ||
      (words->token < 0 && words->token != NO_TOKEN))
    return fail_usage(error, "--start, --noise and --perturb must not be negative");
  request->every = words->every;
  request->members = words->members;
  request->token = MAX(words->token, 0);
  request->kind = words->token != NO_TOKEN ? ROLLOUT_PERTURBATION
                  : words->reconstruct     ? ROLLOUT_RECONSTRUCTION
                                           : ROLLOUT_FORECAST;
  if (words->times && (request->kind != ROLLOUT_FORECAST || words->every > 1))
    return fail_usage(error, "--times leaves the file's later frames aside, so it goes with none of --every, "
                             "--reconstruct and --perturb");
  return parse_window(&options->window, words->window, error) &&
         (!words->times || parse_times(request, words->times, error));
}

bool rollout_options_parse(RolloutOptions *options, Settings *settings, const Command *command,
                           char **arguments, GError **error) {
  enum { FOR_BOTH = 7 };
  const GOptionArg text = G_OPTION_ARG_FILENAME, whole = G_OPTION_ARG_INT, flag = G_OPTION_ARG_NONE;
  Words words = {.every = 1, .members = 1, .token = NO_TOKEN};
  // clang-format off
  GOptionEntry own[] = {
    {"start", 0, 0, whole, &options->start, "The first frame that is used; default: 0", "FRAME"},
    {"window", 0, 0, text, &words.window, "Cut trajectories into runs of so many frames", "N|none"},
    {"every", 0, 0, whole, &words.every, "Keep every K-th later frame, ending on the last", "K"},
    {"noise", 0, 0, G_OPTION_ARG_DOUBLE, &options->request.noise, "Add noise of so many deviations to the start", "G"},
    {"members", 0, 0, whole, &words.members, "Take the mean and the spread of an ensemble", "N"},
    {"query", 0, 0, text, &options->query, "Give the results at the points of this file", "FILE"},
    {"reconstruct", 0, 0, flag, &words.reconstruct, "Encode and decode each true frame", NULL},
    {"times", 0, 0, text, &words.times, "Lead times to predict: 0.1,0.25 or first:last:step", "LIST"},
    {"latent", 0, 0, flag, &options->latent, "Also write the latent trajectories", NULL},
    {"perturb", 0, 0, whole, &words.token, "Let only this token follow the true frames", "TOKEN"},
    {0}};
  // clang-format on
  if (command->takes & TAKES_JSON)
    own[FOR_BOTH] = (GOptionEntry){0};
  bool parsed = settings_parse(settings, command, own, arguments, error) && settle(options, &words, error);
  options->request.seed = settings->seed;
  g_free(words.window);
  g_free(words.times);
  return parsed && (settings->data || fail_usage(error, "--data is missing"));
}

void rollout_options_clear(RolloutOptions *options) {
  g_free(options->query);
  if (options->request.times)
    g_array_unref((GArray *)options->request.times);
}
