#include "tools/report/loss_curves.h"

#include "tools/report/samples.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_POINTS = 1024, MOST_STAGES = 64 };
typedef enum { STEP, SECONDS, VALUE, MEASURES } Measure;

// Each point holds the sums of `group` rows, and that doubles whenever the room runs out.
typedef struct {
  double sums[MOST_POINTS][MEASURES];
  int64_t rows, group;
} Curve;

static void add_row(Curve *curve, double step, double seconds, double value) {
  if (!isfinite(step + seconds + value))
    return;
  if (curve->rows == curve->group * MOST_POINTS) {
    for (int i = 0; i < MOST_POINTS; i++)
      for (Measure m = 0; m < MEASURES; m++)
        curve->sums[i][m] = i < MOST_POINTS / 2 ? curve->sums[2 * i][m] + curve->sums[2 * i + 1][m] : 0;
    curve->group *= 2;
  }
  double *sums = curve->sums[curve->rows++ / curve->group];
  sums[STEP] += step, sums[SECONDS] += seconds, sums[VALUE] += value;
}

// Empties it.
static json_t *take_curve(Curve *curve) {
  static const char *const KEYS[] = {"steps", "seconds", "values"};
  json_t *lists = json_object();
  for (Measure m = 0; m < MEASURES; m++) {
    json_t *list = json_array();
    for (int64_t row = 0; row < curve->rows; row += curve->group)
      json_array_append_new(list, short_number(curve->sums[row / curve->group][m] /
                                               (double)MIN(curve->group, curve->rows - row)));
    json_object_set_new(lists, KEYS[m], list);
  }
  *curve = (Curve){.group = 1};
  return lists;
}

typedef struct {
  json_t *stages;
  char *stage; // under way
  Curve loss, validation;
} Reading;

static void end_stage(Reading *reading) {
  json_t *stage = json_pack("{s:s?, s:o, s:o}", "name", reading->stage, "loss", take_curve(&reading->loss),
                            "validation", take_curve(&reading->validation));
  if (reading->stage && json_array_size(reading->stages) < MOST_STAGES)
    json_array_append(reading->stages, stage);
  json_decref(stage);
  g_clear_pointer(&reading->stage, g_free);
}

static double parse_cell(const char *cell) {
  char *end;
  double number = g_ascii_strtod(cell, &end);
  return end > cell ? number : NAN;
}

// stage,step,seconds,loss,validation_error
static void read_row(Reading *reading, const char *line) {
  g_auto(GStrv) cells = g_strsplit(line, ",", -1);
  if (g_strv_length(cells) < 5 || isnan(parse_cell(cells[1])) || !g_utf8_validate(cells[0], -1, NULL))
    return;
  if (g_strcmp0(cells[0], reading->stage) != 0) {
    end_stage(reading);
    reading->stage = g_strdup(cells[0]);
  }
  double step = parse_cell(cells[1]), seconds = parse_cell(cells[2]);
  add_row(&reading->loss, step, seconds, parse_cell(cells[3]));
  add_row(&reading->validation, step, seconds, parse_cell(cells[4]));
}

json_t *read_loss_curves(const char *path) {
  FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
  if (!file)
    return json_array();
  g_autofree Reading *reading = g_new0(Reading, 1);
  reading->stages = json_array();
  for (char line[1024]; fgets(line, sizeof line, file);)
    read_row(reading, line);
  fclose(file);
  end_stage(reading);
  return reading->stages;
}
