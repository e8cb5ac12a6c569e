// nsmc never calls setlocale: text passes through as UTF-8 bytes, and numbers always have a decimal point.
#include "compiler/ir/printable.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/interrupt.h"
#include "tools/nsmc/ranks.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { STATUS_USER_ERROR = 1, STATUS_USAGE = 2 };

static const Command *const COMMANDS[] = {
    &RUN_COMMAND,     &TRAIN_COMMAND,      &EVAL_COMMAND,    &PREDICT_COMMAND,
    &COMPARE_COMMAND, &CHECK_COMMAND,      &DUMP_COMMAND,    &CALL_COMMAND,
    &EXPORT_COMMAND,  &BENCH_COMMAND,      &FMT_COMMAND,     &SELFTEST_COMMAND,
    &INFO_COMMAND,    &DATA_CHECK_COMMAND, &CONVERT_COMMAND, &GENERATE_COMMAND};

static void print_help(FILE *stream) {
  fputs("nsmc compiles, trains and runs neural surrogates of PDEs.\n\n"
        "Usage: nsmc COMMAND [OPTION...]\n\n",
        stream);
  for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
    fprintf(stream, "  %-14s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
  fputs("\n`nsmc COMMAND --help` lists a command's options, and `nsmc --version` prints the version.\n",
        stream);
}

// How many of the arguments spell the command's name; 0 if they do not.
static int match_name(const Command *command, char **arguments) {
  g_auto(GStrv) words = g_strsplit(command->name, " ", -1);
  int count = 0;
  for (; words[count]; count++)
    if (g_strcmp0(words[count], arguments[count]) != 0)
      return 0;
  return count;
}

static bool is_help(const char *word) {
  return word && g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, word);
}

static bool dispatch(char **arguments, const Command **chosen, GError **error) {
  for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++) {
    int words = match_name(COMMANDS[i], arguments);
    if (words) {
      *chosen = COMMANDS[i];
      return COMMANDS[i]->run(COMMANDS[i], arguments + words - 1, error);
    }
  }
  bool group = strcmp(arguments[0], "data") == 0 && arguments[1];
  if (is_help(arguments[group]))
    print_help(stdout);
  else if (strcmp(arguments[0], "--version") == 0)
    puts("nsmc " NSM_VERSION);
  else
    return fail_usage(error, "there is no command `%s%s`", group ? "data " : "", arguments[group]);
  return true;
}

static void print_error(const void *failure) {
  const GError *error = failure;
  const char *prefix = g_error_matches(error, NSM_ERROR, NSM_ERROR_SOURCE) ? "" : "nsmc: error: ";
  g_autofree char *message = printable_lines(error->message);
  fprintf(stderr, "%s%s%s", prefix, message, g_str_has_suffix(message, "\n") ? "" : "\n");
}

static int report(const GError *error, const Command *command) {
  int status = error->domain == G_OPTION_ERROR ? STATUS_USAGE : STATUS_USER_ERROR;
  ranks_fail(print_error, error, status);
  if (status == STATUS_USAGE)
    fprintf(stderr, "Try `nsmc %s%s--help`.\n", command ? command->name : "", command ? " " : "");
  return status;
}

static bool flush_results(GError **error) {
  return (fflush(stdout) == 0 && !ferror(stdout)) ||
         fail_with(error, "cannot write to standard output: %s", g_strerror(errno));
}

// GLib would turn the help's ellipsis into a question mark, for the sake of the C locale.
static void print_unconverted(const char *text) {
  fputs(text, stdout);
}

int main(int argument_count, char **arguments) {
  if (argument_count < 2) {
    print_help(stderr);
    return STATUS_USAGE;
  }
  g_set_print_handler(print_unconverted);
  g_autoptr(GError) error = NULL;
  const Command *command = NULL;
  int status =
      dispatch(arguments + 1, &command, &error) && flush_results(&error) ? 0 : report(error, command);
  interrupt_deliver();
  return status;
}
