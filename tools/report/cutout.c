#include "tools/report/cutout.h"

#include "tools/report/samples.h"

enum { LONGEST_SIDE = 512, MOST_ON_A_PLANE = 192 * 192, MOST_SCATTERED = 10000, NO_AXIS = -1 };

typedef struct {
  int rank, axes[2];
  int fixed; // the axis across a slice
} Plane;

static Plane plane_across(int fixed, int dimensions) {
  Plane plane = {.fixed = fixed};
  for (int axis = 0; axis < dimensions; axis++)
    if (axis != fixed)
      plane.axes[plane.rank++] = axis;
  return plane;
}

// It has the points that no earlier view has.
static void add_view(Cutout *cutout, Plane plane, json_int_t first, json_t *coordinates, bool scattered,
                     double at) {
  json_t *axes = json_array();
  for (int i = 0; i < plane.rank; i++)
    json_array_append_new(axes, json_integer(plane.axes[i]));
  json_array_append_new(cutout->views,
                        json_pack("{s:o, s:o, s:I, s:I, s:b, s:i, s:o}", "axes", axes, "coordinates",
                                  coordinates, "first", first, "count", cutout->points->len - first,
                                  "scattered", scattered, "fixed", plane.fixed, "at", number_or_null(at)));
}

// ---- Grids

static void cut_grid(Cutout *cutout, const Dataset *data, Plane plane, int64_t most) {
  Shape grid = data->facts.grid;
  int64_t picks[2] = {1, 1}, first = cutout->points->len;
  for (int i = 0; i < plane.rank; i++)
    picks[i] = MIN(grid.size[plane.axes[i]], LONGEST_SIDE);
  double share = pow((double)MIN(most, MOST_ON_A_PLANE) / (double)(picks[0] * picks[1]), 1.0 / plane.rank);
  json_t *coordinates = json_array();
  for (int i = 0; i < plane.rank; i++) {
    picks[i] = MIN(picks[i], MAX((int64_t)(share * (double)picks[i]), 2));
    double along[LONGEST_SIDE];
    for (int64_t j = 0; j < picks[i]; j++)
      along[j] = data->coordinates[plane.axes[i]][spread_pick(j, picks[i], grid.size[plane.axes[i]])];
    json_array_append_new(coordinates, encode_layer(along, 1, picks[i]));
  }
  for (int64_t place = 0; place < picks[0] * picks[1]; place++) {
    int64_t along[2] = {place / picks[1], place % picks[1]}, point = 0;
    for (int axis = 0; axis < grid.rank; axis++) {
      int i = axis != plane.axes[0];
      int64_t size = grid.size[axis];
      point = point * size + (axis == plane.fixed ? size / 2 : spread_pick(along[i], picks[i], size));
    }
    g_array_append_val(cutout->points, point);
  }
  add_view(cutout, plane, first, coordinates, false,
           plane.fixed == NO_AXIS ? NAN : data->coordinates[plane.fixed][grid.size[plane.fixed] / 2]);
}

// ---- Scattered points

typedef struct {
  const float *positions;
  int64_t count;
  int dimensions, axis; // that they are sorted along
} Cloud;

static double position(const Cloud *cloud, int64_t point, int axis) {
  return cloud->positions[point * cloud->dimensions + axis];
}

static int compare_positions(const void *a, const void *b, void *context) {
  const Cloud *cloud = context;
  double first = position(cloud, *(const int64_t *)a, cloud->axis);
  double second = position(cloud, *(const int64_t *)b, cloud->axis);
  return (first > second) - (first < second);
}

// A line is drawn in order, as a grid is. A slice is the middle fifth of the points along its fixed axis.
static void cut_cloud(Cutout *cutout, Cloud cloud, Plane plane, int64_t most) {
  bool is_slice = plane.fixed != NO_AXIS;
  most = MIN(most, plane.rank == 1 ? LONGEST_SIDE : MOST_SCATTERED);
  int64_t count = MIN(cloud.count, is_slice ? 5 * most : most), first = cutout->points->len;
  g_autoptr(GArray) picked = g_array_new(false, false, sizeof(int64_t));
  for (int64_t i = 0; i < count; i++)
    g_array_append_vals(picked, &(int64_t){spread_pick(i, count, cloud.count)}, 1);
  cloud.axis = MAX(plane.fixed, 0);
  g_array_sort_with_data(picked, compare_positions, &cloud);
  int64_t kept = is_slice ? divide_up(count, 5) : count;
  const int64_t *points = &g_array_index(picked, int64_t, (count - kept) / 2);
  g_array_append_vals(cutout->points, points, kept);

  json_t *coordinates = json_array();
  g_autofree double *along = g_new(double, kept);
  for (int i = 0; i < plane.rank; i++) {
    for (int64_t j = 0; j < kept; j++)
      along[j] = position(&cloud, points[j], plane.axes[i]);
    json_array_append_new(coordinates, encode_layer(along, 1, kept));
  }
  add_view(cutout, plane, first, coordinates, plane.rank > 1,
           is_slice ? position(&cloud, points[kept / 2], plane.fixed) : NAN);
}

// ---- The whole

Cutout cutout_create(const Outcome *outcome, int64_t run, int64_t most) {
  const Dataset *data = outcome->truth;
  int64_t trajectory = run_frame(outcome->rollout->request.part, run, 0).trajectory;
  int dimensions = space_dimensions(data->facts), views = dimensions == 3 ? 3 : 1;
  Cutout cutout = {g_array_new(false, false, sizeof(int64_t)), json_array()};
  for (int view = 0; view < views; view++) {
    Plane plane = plane_across(dimensions == 3 ? 2 - view : NO_AXIS, dimensions);
    if (data->facts.points == POINTS_GRID)
      cut_grid(&cutout, data, plane, most / views);
    else
      cut_cloud(&cutout,
                (Cloud){scattered_points(data, trajectory), point_count(data, trajectory), dimensions, 0},
                plane, most / views);
  }
  return cutout;
}

void cutout_clear(Cutout *cutout) {
  g_array_unref(cutout->points);
  json_decref(cutout->views);
}

void cutout_take(const Cutout *cutout, Field field, double *values) {
  for (guint i = 0; i < cutout->points->len; i++) {
    int64_t point = g_array_index(cutout->points, int64_t, i);
    values[i] = has_point(field, point) ? value_at(field, point) : NAN;
  }
}
