#include "tests/support/command.h"

#include "compiler/ir/error.h"

static char *try_nsmc(const char *arguments, GError **error) {
  g_autofree char *self = g_file_read_link("/proc/self/exe", NULL), *folder = g_path_get_dirname(self);
  g_autofree char *command = g_strdup_printf("'%s/../nsmc' %s", folder, arguments);
  g_autofree char *out = NULL, *complaint = NULL;
  int status;
  assert_true(g_spawn_command_line_sync(command, &out, &complaint, &status, NULL));
  if (g_regex_match_simple("Sanitizer|runtime error|CRITICAL|assertion", complaint, 0, 0))
    fail_msg("nsmc %s went wrong inside:\n%s", arguments, complaint);
  return status == 0 || fail_with(error, "nsmc %s: %s", arguments, complaint) ? g_steal_pointer(&out) : NULL;
}

char *nsmc(const char *arguments) {
  GError *error = NULL;
  char *out = try_nsmc(arguments, &error);
  assert_no_error(error);
  return out;
}

json_t *nsmc_json(const char *arguments) {
  g_autofree char *all = g_strconcat(arguments, " --json", NULL), *out = nsmc(all);
  return json_loads(out, 0, NULL);
}

void assert_refused(const char *arguments, const char *cause) {
  GError *error = NULL;
  g_free(try_nsmc(arguments, &error));
  assert_error_says(&error, cause);
}

double figure(const json_t *figures, const char *key) {
  if (!json_is_number(json_object_get(figures, key)))
    fail_msg("there is no figure %s", key);
  return json_number_value(json_object_get(figures, key));
}
