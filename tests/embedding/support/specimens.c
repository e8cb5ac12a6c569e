#include "tests/embedding/support/specimens.h"

#include "runtime/data/reader.h"
#include "runtime/data/writer.h"
#include "tests/support/command.h"
#include "tests/support/modules.h"

Dataset *read_plain(const char *path) {
  g_auto(Layout) layout = layout_plain();
  GError *error = NULL;
  Dataset *dataset = dataset_read(path, &layout, DATA_VALUES, &error);
  assert_no_error(error);
  return dataset;
}

static DataFacts facts_of(Specimen kind) {
  DataFacts facts = {.grid = kind == ON_OTHER_GRID ? SHAPE(2, 7) : SHAPE(5, 3),
                     .channels = CHANNELS,
                     .parameters = 2,
                     .statics = 1,
                     .has_gaps = kind == WITH_GAPS,
                     .has_dropouts = kind == WITH_GAPS};
  if (kind == SCATTERED) {
    facts.grid = SHAPE(padded_point_count(MOST_POINTS));
    facts.points = POINTS_OWN;
    facts.dimensions = 2;
  }
  return facts;
}

Dataset *write_specimen(const char *path, Specimen kind) {
  enum { FRAMES = 9 };
  g_autoptr(Dataset) data = dataset_create(path, SAMPLES, FRAMES, facts_of(kind), DATA_VALUES, NULL);
  g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(path));
  for (Table table = TABLE_VALUES; table < TABLE_KINDS; table++)
    for (int64_t i = 0; i < shape_count(table_shape(data, table)); i++)
      dataset_row(data, table, 0)[i] = table == TABLE_MASK ? 1 : (float)g_rand_double_range(random, -1, 2);
  for (int frame = 0; frame < FRAMES; frame++)
    data->times[frame] = frame * FRAME_TIME;
  for (int sample = 0; kind == SCATTERED && sample < SAMPLES; sample++)
    pad_points(data, sample, MOST_POINTS - 2 * sample);
  if (kind == WITH_GAPS) {
    data->mask[4] = 0;
    dataset_frame(data, 1, 0)[0] = dataset_frame(data, 1, 0)[1] = MISSING;
  }
  assert_true(dataset_write(data, NULL, path, NULL));
  return read_plain(path);
}

void train_specimen(const char *protocol, const char *entries, const char *sample) {
  g_autofree char *source =
      g_strdup_printf("import nn, optimizers\n"
                      "data runs = file(\"data.h5\", split = [1, 1], %s)\n"
                      "block Still() { param weight: [1] = 0 }\n"
                      "model still = Still()\nmodel net = Conv(2, 3)\nmodel dense = Linear(2)\n"
                      "%s\n"
                      "train(batch = 1, steps = 1) {\n"
                      "  sample %s\n"
                      "  present = case.mask\n"
                      "  points = case.x\n"
                      "  minimize sum(still.weight) with sgd(0)\n"
                      "}\n",
                      protocol, entries, sample);
  write_source("model.nsm", source, -1);
  g_free(nsmc("train model.nsm -o model --force --device cpu"));
}
