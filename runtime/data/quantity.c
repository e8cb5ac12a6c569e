#include "runtime/data/quantity.h"

#include <string.h>

static Piece *piece_at(const Quantity *quantity, int64_t index) {
  return &g_array_index(quantity->pieces, Piece, index);
}

// ---- Finding the pieces

static void clear_piece(void *piece) {
  g_free(((Piece *)piece)->name);
}

static int compare_pieces(const void *first, const void *second) {
  const Piece *a = first, *b = second;
  return a->number == b->number ? strcmp(a->name, b->name)
                                : (a->number > b->number) - (a->number < b->number);
}

// A name "runs/case_*.out/u" in its parts.
typedef struct {
  const char *group;          // "runs/"
  const char *prefix, *after; // "case_" and ".out/u"
  GArray *pieces;
} Pattern;

static herr_t match_link(G_GNUC_UNUSED hid_t group, const char *link, G_GNUC_UNUSED const H5L_info_t *info,
                         void *context) {
  const Pattern *pattern = context;
  if (!g_str_has_prefix(link, pattern->prefix) || !g_ascii_isdigit(link[strlen(pattern->prefix)]))
    return 0;
  char *suffix;
  Piece piece = {.number = g_ascii_strtoull(link + strlen(pattern->prefix), &suffix, 10)};
  size_t length = strcspn(pattern->after, "/");
  if (strlen(suffix) == length && strncmp(suffix, pattern->after, length) == 0) {
    piece.name = g_strconcat(pattern->group, link, pattern->after + length, NULL);
    g_array_append_val(pattern->pieces, piece);
  }
  return 0;
}

// The pieces' names and numbers. A group that matches counts even if it lacks the data set.
static GArray *list_pieces(Hdf5Id file, const char *name) {
  GArray *pieces = g_array_new(false, false, sizeof(Piece));
  g_array_set_clear_func(pieces, clear_piece);
  const char *star = strchr(name, '*'), *start = star;
  if (!star)
    return g_array_append_vals(pieces, &(Piece){.name = g_strdup(name)}, 1);
  while (start > name && start[-1] != '/')
    start--;
  g_autofree char *group = g_strndup(name, start - name), *prefix = g_strndup(start, star - start);
  H5Literate_by_name(file, *group ? group : "/", H5_INDEX_NAME, H5_ITER_NATIVE, NULL, match_link,
                     &(Pattern){group, prefix, star + 1, pieces}, H5P_DEFAULT);
  g_array_sort(pieces, compare_pieces);
  return pieces;
}

bool quantity_exists(Hdf5Id file, const char *name) {
  g_autoptr(GArray) pieces = list_pieces(file, name);
  if (!pieces->len)
    return false;
  g_auto(Hdf5Id) array = H5Dopen2(file, g_array_index(pieces, Piece, 0).name, H5P_DEFAULT);
  return array >= 0;
}

// ---- Shapes

static char *describe(const char *name, Shape shape) {
  GString *text = g_string_new(NULL);
  g_string_printf(text, "`%s` ", name);
  shape_print(text, shape);
  return g_string_free(text, false);
}

char *quantity_describe(const Quantity *quantity) {
  return describe(quantity->name, quantity->shape);
}

static bool fail_unlike(const Piece *first, const Piece *other, GError **error) {
  g_autofree char *one = describe(first->name, first->shape), *two = describe(other->name, other->shape);
  return fail_with(error, "%s and %s differ in shape", one, two);
}

// A series runs over the trajectories unless its pieces do.
static char *find_labels(const Quantity *quantity, const StoredArray *array) {
  g_autofree char *labels = stored_array_labels(array);
  if (!labels || !quantity->is_series)
    return g_steal_pointer(&labels);
  return strchr(labels, *axis_letter(AXIS_TRAJECTORY))
             ? NULL
             : g_strconcat(axis_letter(AXIS_TRAJECTORY), ",", labels, NULL);
}

static bool measure_piece(Quantity *quantity, guint index, GError **error) {
  Piece *piece = piece_at(quantity, index);
  g_autoptr(StoredArray) array = stored_array_open(quantity->file, piece->name, error);
  if (!array)
    return false;
  piece->shape = array->shape;
  if (index == 0) {
    quantity->shape = piece->shape;
    quantity->labels = find_labels(quantity, array);
  }
  if (piece->shape.rank != quantity->shape.rank)
    return fail_unlike(piece_at(quantity, 0), piece, error);
  for (int axis = 0; axis < piece->shape.rank; axis++)
    quantity->shape.size[axis] = MAX(quantity->shape.size[axis], piece->shape.size[axis]);
  return true;
}

Quantity *quantity_open(Hdf5Id file, const char *name, GError **error) {
  g_autoptr(Quantity) quantity = g_new(Quantity, 1);
  *quantity = (Quantity){.file = file,
                         .name = g_strdup(name),
                         .is_series = strchr(name, '*'),
                         .pieces = list_pieces(file, name)};
  if (!quantity->pieces->len) {
    g_autofree char *contents = hdf5_list_contents(file);
    fail_with(error, "no name fits `%s` with a number for the `*`; the file holds %s", name, contents);
    return NULL;
  }
  for (guint i = 0; i < quantity->pieces->len; i++)
    if (!measure_piece(quantity, i, error))
      return NULL;
  if (quantity->is_series)
    quantity->shape = shape_insert(quantity->shape, 0, quantity->pieces->len);
  return g_steal_pointer(&quantity);
}

void quantity_close(Quantity *quantity) {
  g_array_unref(quantity->pieces);
  g_free(quantity->labels);
  g_free(quantity->name);
  g_free(quantity);
}

// `free_axis` is the one axis of the pieces whose size may differ, or negative.
static bool check_pieces(const Quantity *quantity, int free_axis, GError **error) {
  const Piece *first = piece_at(quantity, 0);
  for (guint i = 1; i < quantity->pieces->len; i++)
    for (int axis = 0; axis < first->shape.rank; axis++)
      if (axis != free_axis && piece_at(quantity, i)->shape.size[axis] != first->shape.size[axis])
        return fail_unlike(first, piece_at(quantity, i), error);
  return true;
}

static int ragged_axis(const Quantity *quantity) {
  bool by_trajectory = quantity->is_series && axes_find(quantity->order, AXIS_TRAJECTORY) == 0;
  return by_trajectory ? axes_find(quantity->order, AXIS_POINT) - 1 : -1;
}

bool quantity_set_order(Quantity *quantity, AxisOrder order, GError **error) {
  quantity->order = order;
  return check_pieces(quantity, ragged_axis(quantity), error);
}

int64_t quantity_size(const Quantity *quantity, Axis axis) {
  int place = axes_find(quantity->order, axis);
  return place < 0 ? 1 : quantity->shape.size[place];
}

int64_t quantity_point_count(const Quantity *quantity, int64_t trajectory) {
  int axis = ragged_axis(quantity);
  return axis < 0 ? quantity_size(quantity, AXIS_POINT) : piece_at(quantity, trajectory)->shape.size[axis];
}

bool quantities_check_numbers(const Quantity *first, const Quantity *other, GError **error) {
  bool both = first->is_series && other->is_series;
  for (guint i = 0; both && i < MIN(first->pieces->len, other->pieces->len); i++)
    if (piece_at(first, i)->number != piece_at(other, i)->number)
      return fail_with(error, "`%s` would be paired with `%s`, which has another number",
                       piece_at(first, i)->name, piece_at(other, i)->name);
  return true;
}

// ---- Values

static bool read_piece(const Quantity *quantity, int64_t index, BlockTaker take, void *context,
                       GError **error) {
  g_autoptr(StoredArray) array = stored_array_open(quantity->file, piece_at(quantity, index)->name, error);
  if (!array)
    return false;
  bool stacked = quantity->is_series;
  array->order = stacked && quantity->order.rank ? axes_remove(quantity->order, 0) : quantity->order;
  array->allows_nan = axes_find(quantity->order, AXIS_POINT) >= 0;
  if (!stored_array_check_written(array, error))
    return false;
  for (int64_t row = 0; row < array->shape.size[0]; row += array->row_step) {
    int64_t rows = MIN(array->row_step, array->shape.size[0] - row);
    g_autofree double *values = stored_array_read(array, row, rows, error);
    ValueBlock block = {values, stacked ? shape_insert(array->shape, 0, 1) : array->shape, {index}};
    block.shape.size[stacked] = rows;
    block.corner[stacked] = row;
    if (!values || !take(&block, context, error))
      return false;
  }
  return true;
}

bool quantity_read(const Quantity *quantity, BlockTaker take, void *context, GError **error) {
  for (guint i = 0; i < quantity->pieces->len; i++)
    if (!read_piece(quantity, i, take, context, error))
      return false;
  return true;
}

static bool append_block(const ValueBlock *block, void *context, G_GNUC_UNUSED GError **error) {
  double **end = context;
  memcpy(*end, block->values, shape_count(block->shape) * sizeof(double));
  *end += shape_count(block->shape);
  return true;
}

double *quantity_read_whole(const Quantity *quantity, GError **error) {
  if (!check_pieces(quantity, -1, error))
    return NULL;
  g_autofree double *values = g_try_new(double, shape_count(quantity->shape));
  if (!values) {
    fail_with(error, "there is not enough memory to read `%s`", quantity->name);
    return NULL;
  }
  double *end = values;
  return quantity_read(quantity, append_block, &end, error) ? g_steal_pointer(&values) : NULL;
}
