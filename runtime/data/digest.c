#include "runtime/data/digest.h"

#include <zlib.h>

static uLong add(uLong crc, const void *items, int64_t count, size_t size) {
  return items ? crc32_z(crc, items, count * size) : crc;
}

uint32_t dataset_digest(const Dataset *dataset) {
  Shape grid = dataset->facts.grid;
  uLong crc = add(0, grid.size, grid.rank, sizeof *grid.size);
  crc = add(crc, dataset->times, dataset->frames, sizeof *dataset->times);
  for (int axis = 0; axis < grid.rank; axis++)
    crc = add(crc, dataset->coordinates[axis], grid.size[axis], sizeof(double));
  for (Table table = 0; table < TABLE_KINDS; table++) {
    Shape shape = table_shape(dataset, table);
    for (int64_t row = 0; shape.size[1] > 0 && row < shape.size[0]; row++)
      crc = add(crc, dataset_row(dataset, table, row), shape.size[1], sizeof(float));
  }
  return (uint32_t)crc;
}
