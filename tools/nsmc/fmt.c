#include "grammar/format.h"
#include "runtime/files/output.h"
#include "tools/nsmc/commands.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdlib.h>

static bool fail_to_write(const char *path, GError **error) {
  return fail_with(error, "cannot write %s: %s", path, g_strerror(errno));
}

// The file keeps its permissions, and a symbolic link keeps leading to it.
static bool replace_file(const char *path, const GString *text, GError **error) {
  g_autofree char *target = realpath(path, NULL);
  GStatBuf old;
  if (!target || g_stat(target, &old) != 0 || g_access(target, W_OK) != 0)
    return fail_to_write(path, error);
  g_auto(Draft) draft = {0};
  return output_check(target, NULL, 0, error) && draft_begin(&draft, target, 0, error) &&
         (g_chmod(draft.path, old.st_mode & ACCESSPERMS) == 0 || fail_to_write(path, error)) &&
         g_file_set_contents_full(draft.path, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_NONE, 0,
                                  error) &&
         draft_publish(&draft, target, error);
}

static int first_changed_line(const GString *before, const GString *after) {
  int line = 1;
  for (size_t i = 0; i < before->len && before->str[i] == after->str[i]; i++)
    line += before->str[i] == '\n';
  return line;
}

static bool format_one(const char *path, bool check, GError **error) {
  bool piped = g_str_equal(path, "-");
  g_autofree char *name = g_utf8_make_valid(piped ? "<stdin>" : path, -1);
  g_autoptr(GString) saved = piped ? source_bytes_from(stdin, name, error) : source_bytes_at(path, error);
  g_autoptr(GString) formatted = saved ? format_file(name, saved, error) : NULL;
  if (!formatted)
    return false;
  bool same = g_string_equal(saved, formatted);
  if (check && !same)
    g_set_error(error, NSM_ERROR, NSM_ERROR_SOURCE, "%s:%d:1: error: `nsmc fmt` would change this line", name,
                first_changed_line(saved, formatted));
  if (check)
    return same;
  if (piped)
    fputs(formatted->str, stdout);
  return piped || same || replace_file(path, formatted, error);
}

// One file's error does not stop the others.
static bool format_all(char **paths, bool check, GError **error) {
  g_autoptr(GString) report = g_string_new(NULL);
  for (; *paths; paths++) {
    g_autoptr(GError) own = NULL;
    if (!format_one(*paths, check, &own))
      g_string_append_printf(
          report, "%s%s\n",
          g_error_matches(own, NSM_ERROR, NSM_ERROR_SOURCE) ? "" : "nsmc: error: ", own->message);
  }
  if (report->len)
    g_set_error_literal(error, NSM_ERROR, NSM_ERROR_SOURCE, report->str);
  return report->len == 0;
}

// It takes many operands and none of the shared options, so it has no Settings.
static bool run_command(const Command *command, char **arguments, GError **error) {
  gboolean check = false;
  g_auto(GStrv) paths = NULL;
  const GOptionEntry options[] = {
      {"check", 0, 0, G_OPTION_ARG_NONE, &check, "Change nothing, and fail if a file would change", NULL},
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &paths, "", NULL},
      {0}};
  g_set_prgname("nsmc fmt");
  g_autoptr(GOptionContext) context = g_option_context_new(command->usage);
  g_option_context_set_summary(context, command->summary);
  g_option_context_add_main_entries(context, options, NULL);
  g_auto(GStrv) words = g_strdupv(arguments);
  if (!g_option_context_parse_strv(context, &words, error))
    return false;
  return paths ? format_all(paths, check, error) : fail_usage(error, "usage: nsmc fmt %s", command->usage);
}

const Command FMT_COMMAND = {
    .name = "fmt",
    .usage = "FILE.nsm...",
    .summary = "Format files in place; with -, standard input to standard output",
    .run = run_command,
};
