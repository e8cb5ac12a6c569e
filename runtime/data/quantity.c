#include "runtime/data/quantity.h"

#include "runtime/data/labels.h"
#include "runtime/data/name_order.h"

#include <string.h>

static Piece *piece_at(const Quantity *quantity, int64_t index) {
  return &g_array_index(quantity->pieces, Piece, index);
}

// ---- Finding the pieces

static void clear_piece(void *piece) {
  g_free(((Piece *)piece)->name);
  g_free(((Piece *)piece)->stand_in);
  g_free(((Piece *)piece)->home);
}

static GArray *new_pieces(void) {
  GArray *pieces = g_array_new(false, false, sizeof(Piece));
  g_array_set_clear_func(pieces, clear_piece);
  return pieces;
}

static int compare_pieces(const void *first, const void *second) {
  const Piece *a = first, *b = second;
  int order = (a->number > b->number) - (a->number < b->number);
  return order ? order : compare_names(a->name, b->name);
}

// In "step-1" the hyphen is no sign.
static double number_after(const char *prefix, const char *text) {
  bool has_sign = text[0] == '-' && !(*prefix && g_ascii_isalnum(prefix[strlen(prefix) - 1]));
  char *end;
  double number = g_ascii_strtod(text, &end);
  return g_ascii_isdigit(text[has_sign]) && !*end && !strpbrk(text, "xX") ? number : NAN;
}

// For "runs/case_*.out/u", the group is "runs/", the prefix "case_", and `after` is ".out/u".
static bool match_link(const char *link, const char *group, const char *prefix, const char *after,
                       Piece *piece) {
  size_t before = strlen(prefix), length = strcspn(after, "/@["), whole = strlen(link);
  if (!g_str_has_prefix(link, prefix) || whole <= before + length ||
      strncmp(link + whole - length, after, length) != 0)
    return false;
  *piece = (Piece){g_strconcat(group, link, after + length, NULL),
                   .stand_in = g_strndup(link + before, whole - before - length)};
  piece->number = number_after(prefix, piece->stand_in);
  return true;
}

// The pieces' names and numbers. A numbered group counts even if it lacks the data set. `passed_over` may be
// NULL.
static GArray *list_pieces(const Container *file, const char *name, char **passed_over) {
  const char *star = strchr(name, '*'), *start = star;
  if (!star)
    return g_array_append_vals(new_pieces(), &(Piece){.name = g_strdup(name)}, 1);
  while (start > name && start[-1] != '/')
    start--;
  g_autofree char *group = g_strndup(name, start - name), *prefix = g_strndup(start, star - start);
  g_autoptr(GPtrArray) links = container_list(file, group);
  g_autoptr(GArray) numbered = new_pieces(), named = new_pieces();
  for (guint i = 0; i < links->len; i++) {
    Piece piece;
    if (!match_link(links->pdata[i], group, prefix, star + 1, &piece))
      continue;
    if (!isnan(piece.number) || stored_array_exists(file, piece.name))
      g_array_append_val(isnan(piece.number) ? named : numbered, piece);
    else
      clear_piece(&piece);
  }
  if (passed_over && numbered->len && named->len)
    *passed_over = g_strdup(g_array_index(named, Piece, 0).name);
  GArray *pieces = g_array_ref(numbered->len ? numbered : named);
  g_array_sort(pieces, compare_pieces);
  return pieces;
}

bool quantity_exists(const Container *file, const char *name) {
  g_autoptr(GArray) pieces = list_pieces(file, name, NULL);
  return pieces->len && stored_array_exists(file, g_array_index(pieces, Piece, 0).name);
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

// A series runs over the trajectories, if its pieces have frames and no trajectories of their own.
static void describe_axes(Quantity *quantity, const StoredArray *array) {
  int stacked = quantity->is_series;
  AxisOrder order = labelled_axes(array);
  g_autofree char *labels = order.rank ? axes_to_text(order) : NULL;
  if (labels && (!stacked || (axes_have(order, AXIS_TIME) && !axes_have(order, AXIS_TRAJECTORY))))
    quantity->labels = g_strconcat(stacked ? "n," : "", labels, NULL);
  quantity->slices[0] = whole_axis(quantity->pieces->len);
  quantity->scales = g_new0(char *, stacked + array->shape.rank + 1);
  for (int axis = -stacked; axis < array->shape.rank; axis++) {
    g_auto(Dimension) dimension = axis < 0 ? (Dimension){0} : stored_array_dimension(array, axis);
    quantity->scales[stacked + axis] = g_strdup(dimension.scale ? dimension.scale : "");
    if (axis >= 0)
      quantity->slices[stacked + axis] = stored_array_slice(array, axis);
  }
}

static bool measure_piece(Quantity *quantity, guint index, GError **error) {
  Piece *piece = piece_at(quantity, index);
  g_autoptr(StoredArray) array = stored_array_open(quantity->file, piece->name, error);
  if (!array)
    return false;
  piece->shape = array->shape;
  piece->home = stored_array_home(array);
  quantity->has_markers |= array->marker_count > 0;
  if (index == 0) {
    quantity->shape = piece->shape;
    describe_axes(quantity, array);
  }
  if (piece->shape.rank != quantity->shape.rank)
    return fail_unlike(piece_at(quantity, 0), piece, error);
  for (int axis = 0; axis < piece->shape.rank; axis++)
    quantity->shape.size[axis] = MAX(quantity->shape.size[axis], piece->shape.size[axis]);
  return true;
}

Quantity *quantity_open(const Container *file, const char *name, GError **error) {
  g_autoptr(Quantity) quantity = g_new(Quantity, 1);
  *quantity = (Quantity){.file = file, .name = g_strdup(name), .is_series = strchr(name, '*')};
  quantity->pieces = list_pieces(file, name, &quantity->passed_over);
  if (!quantity->pieces->len) {
    g_autofree char *contents = container_summary(file);
    fail_with(error, "no name fits `%s`; the file holds %s", name, contents);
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
  g_free(quantity->passed_over);
  g_free(quantity->labels);
  g_strfreev(quantity->scales);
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

char *quantity_units(const Quantity *quantity) {
  const char *name = g_array_index(quantity->pieces, Piece, 0).name;
  g_autofree char *owner = g_strndup(name, find_subscript(name) - name);
  return container_text(quantity->file, owner, "units");
}

int64_t quantity_size(const Quantity *quantity, Axis axis) {
  Shape sizes = {0};
  for (int place = 0; place < quantity->order.rank; place++)
    if (quantity->order.axis[place] == axis)
      sizes.size[sizes.rank++] = quantity->shape.size[place];
  return shape_count(sizes);
}

Slice quantity_slice(const Quantity *quantity, Axis axis) {
  int place = axes_find(quantity->order, axis);
  bool is_one_axis = place >= 0 && place == axes_find_last(quantity->order, axis);
  return is_one_axis ? quantity->slices[place] : whole_axis(quantity_size(quantity, axis));
}

int64_t quantity_point_count(const Quantity *quantity, int64_t trajectory) {
  int axis = ragged_axis(quantity);
  return axis < 0 ? quantity_size(quantity, AXIS_POINT) : piece_at(quantity, trajectory)->shape.size[axis];
}

static bool belong_together(const Piece *a, const Piece *b) {
  return a->number == b->number || g_str_equal(a->stand_in, b->stand_in);
}

bool quantities_check_numbers(const Quantity *first, const Quantity *other, GError **error) {
  bool both = first->is_series && other->is_series;
  for (guint i = 0; both && i < MIN(first->pieces->len, other->pieces->len); i++)
    if (!belong_together(piece_at(first, i), piece_at(other, i)))
      return fail_with(error, "`%s` would be paired with `%s`, which has another number or name",
                       piece_at(first, i)->name, piece_at(other, i)->name);
  return true;
}

// ---- Values

static bool read_piece(const Quantity *quantity, int64_t index, Acceptance accepted, BlockTaker take,
                       void *context, GError **error) {
  g_autoptr(StoredArray) array = stored_array_open(quantity->file, piece_at(quantity, index)->name, error);
  if (!array)
    return false;
  bool stacked = quantity->is_series;
  array->order = stacked && quantity->order.rank ? axes_remove(quantity->order, 0) : quantity->order;
  if (!stored_array_check_written(array, error))
    return false;
  Shape tile = stored_array_tile(array), tiles = tile;
  for (int axis = 0; axis < tile.rank; axis++)
    tiles.size[axis] = divide_up(array->shape.size[axis], tile.size[axis]);
  g_autofree double *values = g_try_new(double, shape_count(tile));
  if (!values)
    return fail_with(error, "there is not enough memory to read `%s`", array->name);
  for (int64_t number = 0; number < shape_count(tiles); number++) {
    ValueBlock block = {values, tile, {index}};
    int64_t *corner = block.corner + stacked;
    shape_unravel(tiles, number, corner);
    for (int axis = 0; axis < tile.rank; axis++) {
      corner[axis] *= tile.size[axis];
      block.shape.size[axis] = MIN(tile.size[axis], array->shape.size[axis] - corner[axis]);
    }
    if (!stored_array_read(array, corner, block.shape, accepted, values, error))
      return false;
    block.shape = stacked ? shape_insert(block.shape, 0, 1) : block.shape;
    if (!take(&block, context, error))
      return false;
  }
  return true;
}

bool quantity_read(const Quantity *quantity, Acceptance accepted, BlockTaker take, void *context,
                   GError **error) {
  for (guint i = 0; i < quantity->pieces->len; i++)
    if (!read_piece(quantity, i, accepted, take, context, error))
      return false;
  return true;
}

typedef struct {
  Shape shape;
  double *values;
} Whole;

static bool copy_block(const ValueBlock *block, void *context, G_GNUC_UNUSED GError **error) {
  const Whole *whole = context;
  int64_t width = block->shape.size[block->shape.rank - 1];
  for (int64_t i = 0, count = shape_count(block->shape); i < count; i += width) {
    int64_t index[MAX_RANK];
    shape_unravel(block->shape, i, index);
    for (int axis = 0; axis < block->shape.rank; axis++)
      index[axis] += block->corner[axis];
    memcpy(whole->values + shape_ravel(whole->shape, index), block->values + i, width * sizeof(double));
  }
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
  Whole whole = {quantity->shape, values};
  return quantity_read(quantity, ACCEPT_FINITE, copy_block, &whole, error) ? g_steal_pointer(&values) : NULL;
}
