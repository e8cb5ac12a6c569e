// `data check` and `data convert`, which read a file just as training does.
#include "runtime/data/protocol.h"
#include "runtime/data/reader.h"
#include "runtime/data/writer.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/data_warnings.h"
#include "tools/nsmc/terminal.h"

#include <stdio.h>

static Dataset *read_operand(const Settings *settings, GError **error) {
  g_auto(Layout) layout = {0};
  settings_override_layout(settings, &layout);
  Dataset *dataset = dataset_read(settings->operand, &layout, DATA_VALUES, error);
  if (dataset)
    warn_of_reading(dataset);
  return dataset;
}

static bool check_data(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  if (!settings_parse(&settings, command, NULL, arguments, error))
    return false;
  g_autoptr(Dataset) dataset = read_operand(&settings, error);
  Split split;
  if (!dataset || !split_dataset(dataset, &(Protocol){.shares.training = 1}, &split, error))
    return false;
  warn_of_zero_trajectories(dataset);
  warn_of_constant_channels(dataset, split.training);
  g_autoptr(GString) shape = g_string_new(NULL);
  shape_print(shape, shape_insert(batch_shape(dataset->facts, dataset->trajectories), 1, dataset->frames));
  print_line(stdout, "%s can be trained on: %s", dataset->name, shape->str);
  return true;
}

static bool convert_data(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  if (!settings_parse(&settings, command, NULL, arguments, error) ||
      !(settings.output || fail_usage(error, "-o is missing")) ||
      !settings_check_output(&settings, settings.output, NULL, error))
    return false;
  g_autoptr(Dataset) dataset = read_operand(&settings, error);
  return dataset && check_output_spares(dataset, settings.output, error) &&
         dataset_write(dataset, NULL, settings.output, error);
}

const Command DATA_CHECK_COMMAND = {
    .name = "data check",
    .usage = "PATH",
    .summary = "Read all of a data file, and say whether it can be trained on",
    .takes = TAKES_LAYOUT,
    .run = check_data,
};

const Command CONVERT_COMMAND = {
    .name = "data convert",
    .usage = "PATH -o OUT.h5",
    .summary = "Write a data file as u[n, t, x, ...], as training would see it",
    .takes = TAKES_LAYOUT | TAKES_OUTPUT,
    .run = convert_data,
};
