#include "runtime/files/json.h"
#include "runtime/files/output.h"
#include "tools/generators/generators.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/experiment.h"
#include "tools/nsmc/progress.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// A number, true, false, none, or else a word.
static json_t *parse_item(const char *text) {
  if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
    return json_boolean(*text == 't');
  if (strcmp(text, "none") == 0)
    return json_null();
  char *end;
  double number = g_ascii_strtod(text, &end);
  return end > text && !*end && isfinite(number) ? json_real(number) : json_string(text);
}

static json_t *parse_value(const char *text) {
  if (!strchr(text, ','))
    return parse_item(text);
  g_auto(GStrv) items = g_strsplit(text, ",", -1);
  json_t *list = json_array();
  for (char **item = items; *item; item++)
    json_array_append_new(list, parse_item(*item));
  return list;
}

static json_t *gather_arguments(const Settings *settings) {
  json_t *named = json_pack("{s:i}", "seed", settings->seed);
  for (char **define = settings->defines; define && *define; define++) {
    g_auto(GStrv) sides = g_strsplit(*define, "=", 2);
    json_object_set_new(named, sides[0], parse_value(sides[1]));
  }
  return named;
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  if (!settings_parse(&settings, command, NULL, arguments, error))
    return false;
  if (settings.output && !output_check(settings.output, NULL, 0, error))
    return false;

  g_autoptr(JsonValue) name = json_pack("[s]", settings.operand), named = gather_arguments(&settings);
  Request request = {.function = "generate", .positional = name, .named = named, .place = "nsmc"};
  g_auto(Progress) progress = {0};
  Generation generation = {.request = &request,
                           .threads = generator_threads(&settings),
                           .report = progress_of_generation,
                           .context = &progress};
  if (settings.output)
    return generate_into_file(&generation, settings.output, error);
  g_autofree char *path = generate_into_cache(&generation, error);
  if (path)
    puts(path);
  return path;
}

const Command GENERATE_COMMAND = {
    .name = "data generate",
    .usage = "NAME [-D ARGUMENT=VALUE...] [-o OUT.h5]",
    .summary = "Compute a data set, into the cache or an HDF5 file",
    .takes = TAKES_DEFINES | TAKES_THREADS | TAKES_SEED | TAKES_OUTPUT,
    .run = run_command,
};
