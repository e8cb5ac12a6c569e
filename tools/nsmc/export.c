#include "runtime/embedding/export.h"

#include "runtime/files/output.h"
#include "runtime/prediction/trained.h"
#include "tools/nsmc/commands.h"

#include <errno.h>
#include <stdio.h>

#define LANES "4|8|16"
#define PRECISIONS "f32|tf32|bf16"

static bool parse_grid(const char *option, const char *list, int *sizes, GError **error) {
  g_auto(GStrv) words = list ? g_strsplit(list, ",", -1) : NULL;
  bool valid = !words || (*words && g_strv_length(words) <= MAX_SPACE_AXES);
  for (int axis = 0; valid && words && words[axis]; axis++) {
    gint64 size = 0;
    valid = g_ascii_string_to_signed(words[axis], 10, 1, G_MAXINT, &size, NULL);
    sizes[axis] = (int)size;
  }
  return valid || fail_usage(error, "%s takes one to three sizes, as in 64,32; not \"%s\"", option, list);
}

static bool parse_options(Settings *settings, nsm_options *options, int *lanes, const Command *command,
                          char **arguments, GError **error) {
  const GOptionArg text = G_OPTION_ARG_FILENAME, whole = G_OPTION_ARG_INT;
  g_autofree char *grid = NULL, *query_grid = NULL, *width = NULL, *precision = NULL;
  // clang-format off
  const GOptionEntry own[] = {
    {"batch", 0, 0, whole, &options->batch, "Samples in each call; default: one, with no axis", "N"},
    {"grid", 0, 0, text, &grid, "Other sizes than those of training", "X,Y"},
    {"points", 0, 0, whole, &options->points, "So many scattered points", "N"},
    {"query-grid", 0, 0, text, &query_grid, "Give the results on another grid", "X,Y"},
    {"query-points", 0, 0, whole, &options->query_points, "Give them at so many other points", "N"},
    {"masked", 0, 0, G_OPTION_ARG_NONE, &options->masked, "Take a mask of the points that have values", NULL},
    {"frames", 0, 0, whole, &options->frames, "The times that predict_frames gives at once", "N"},
    {"gradient-steps", 0, 0, whole, &options->gradient_steps, "Give gradients through so many steps", "N"},
    {"precision", 0, 0, text, &precision, "Of the operands of products; default: f32", PRECISIONS},
    {"lanes", 0, 0, text, &width, "Floats in a vector of the processor; default: this one's", LANES},
    {0}};
  // clang-format on
  int choice = -1;
  bool parsed = settings_parse(settings, command, own, arguments, error) &&
                (settings->output || fail_usage(error, "-o is missing")) &&
                parse_grid("--grid", grid, options->grid, error) &&
                parse_grid("--query-grid", query_grid, options->query_grid, error) &&
                parse_choice("--precision", precision, PRECISIONS, &options->precision, error) &&
                parse_choice("--lanes", width, LANES, &choice, error);
  *lanes = choice < 0 ? 0 : 4 << choice;
  return parsed;
}

// An export lists every launch, so one for a model that cannot run here may itself fill the memory.
static bool check_room(const Design *design, GError **error) {
  for (Map map = 0; map < MAP_COUNT; map++)
    for (Pass pass = 0; pass < PASS_COUNT; pass++)
      if (design->graphs[map][pass] && !engine_check_room(design->engine, design->graphs[map][pass], error))
        return false;
  return true;
}

static bool prepare_folder(const Settings *settings, GError **error) {
  if (g_mkdir_with_parents(settings->output, 0777) != 0)
    return fail_with(error, "cannot make the folder %s: %s", settings->output, g_strerror(errno));
  g_autofree char *model = model_file_in(settings->operand);
  for (int i = 0; i < EXPORTED_FILES; i++) {
    g_autofree char *path = g_build_filename(settings->output, EXPORTED_NAMES[i], NULL);
    if (!settings->force && g_file_test(path, G_FILE_TEST_EXISTS))
      return fail_with(error, "%s is there already; give --force to replace it", path);
    if (!settings_check_output(settings, path, model, error))
      return false;
  }
  return true;
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  nsm_options options = {0};
  int lanes = 0;
  if (!parse_options(&settings, &options, &lanes, command, arguments, error))
    return false;
  g_autoptr(Design) design = design_create(settings.operand, &options, lanes, error);
  if (!design || !check_room(design, error) || !prepare_folder(&settings, error))
    return false;
  GString *files[EXPORTED_FILES];
  export_design(design, files);
  bool written = true;
  for (int i = 0; i < EXPORTED_FILES; i++) {
    g_autofree char *path = g_build_filename(settings.output, EXPORTED_NAMES[i], NULL);
    written = written && output_write(path, files[i]->str, files[i]->len, error);
    g_string_free(files[i], TRUE);
  }
  if (written)
    printf("%s: for %s\n", settings.output, design->blueprint.description);
  return written;
}

const Command EXPORT_COMMAND = {
    .name = "export",
    .usage = "MODEL.safetensors -o FOLDER",
    .summary = "Write a model as C and weights that need only a C compiler",
    .takes = TAKES_OUTPUT | TAKES_FORCE,
    .run = run_command,
};
