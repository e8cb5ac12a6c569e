// Trajectories: fields on a grid or on scattered points, all sampled at the same times.
#pragma once

#include "runtime/data/provenance.h"
#include "runtime/data/store.h"

enum { MAX_SPACE_AXES = 3 };

typedef enum {
  DATA_HEADER,   // sizes, times and coordinates: all that compiling needs
  DATA_VALUES,   // in memory, unless they are too large
  DATA_STREAMED, // on disk, for dataset_create
} DataExtent;

// The large arrays of a data set. Each has a row for each frame, for each trajectory, or for all.
typedef enum { TABLE_VALUES, TABLE_POINTS, TABLE_MASK, TABLE_PARAMETERS, TABLE_STATICS, TABLE_KINDS } Table;

typedef struct {
  char *name; // for messages: the file's path, or the generator
  int64_t trajectories, frames;
  DataFacts facts;
  double *times;                       // increasing
  double *coordinates[MAX_SPACE_AXES]; // one vector for each axis of a grid
  char *time_units, *calendar;         // as the file gives them, or NULL
  Provenance *provenance;              // NULL unless it was read from a file
  // The rest is NULL in a header. What is streamed stays out of memory only if it is reached by its rows.
  Store *stores[TABLE_KINDS]; // which own the five below
  float *values;              // [trajectories, frames, ...grid, channels]; zero where the mask is; see gaps.h
  float *points; // if scattered, [point sets, padded points, dimensions]; the padding repeats a point
  float *mask;   // if scattered or with gaps, [point sets or trajectories, points]: 0 for padding and gaps
  float *parameters;     // [trajectories, parameters]
  float *statics;        // [trajectories, ...grid, statics]
  int64_t *point_counts; // if scattered, for each point set
} Dataset;

// The padded length for so many scattered points. There are four lengths to an octave, so that files with
// similar numbers share their kernels, and at most a fifth is padding.
int64_t padded_point_count(int64_t points);

// 1, or the number of trajectories if each has its own points.
int64_t point_set_count(const Dataset *dataset);

// Times and a grid's coordinates count 0, 1, 2... and the rest is zero. Fails if room is short.
Dataset *dataset_create(const char *name, int64_t trajectories, int64_t frames, DataFacts facts,
                        DataExtent extent, GError **error);
// Gives a header its tables. Takes `values`, which may be NULL for zeros.
bool dataset_allocate(Dataset *dataset, Store *values, GError **error);
// Replaces a table by zeros, in the shape that the facts now ask for.
bool dataset_renew_table(Dataset *dataset, Table table, GError **error);
void dataset_destroy(Dataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dataset, dataset_destroy)

DataExtent dataset_extent(const Dataset *dataset);

// [batch, ...grid, channels]
Shape batch_shape(DataFacts facts, int64_t batch);

// The number of values in one frame.
int64_t frame_size(DataFacts facts);

// [rows, width]; the width is 0 if the data set has no such table.
Shape table_shape(const Dataset *dataset, Table table);
// Any number does for a row that all share. NULL if there is no such table.
float *dataset_row(const Dataset *dataset, Table table, int64_t row);

float *dataset_frame(const Dataset *dataset, int64_t trajectory, int64_t frame);

// Times that differ by less than this share of a step are the same: files often hold them as float32.
#define TIME_TOLERANCE 0.01

// The time between frames, or 0 if it varies.
double even_time_step(const Dataset *dataset);

// Runs of `frames` consecutive frames: `windows` of them, `stride` frames apart, from each of some
// consecutive trajectories.
typedef struct {
  int64_t first_trajectory, trajectories;
  int64_t first_frame, frames;
  int64_t windows, stride;
} DataPart;

DataPart dataset_whole(const Dataset *dataset);

typedef struct {
  int64_t trajectory, frame;
} FrameIndex;

int64_t run_count(DataPart part);
// Where a frame of a run is in the data set.
FrameIndex run_frame(DataPart part, int64_t run, int64_t frame);
float *run_values(const Dataset *dataset, DataPart part, int64_t run, int64_t frame);

// Of the trajectory's frames, without their padding.
int64_t point_count(const Dataset *dataset, int64_t trajectory);

// The trajectory's scattered points: [padded points, dimensions].
float *scattered_points(const Dataset *dataset, int64_t trajectory);

// Makes the first `count` points of a set its real ones, and the rest padding.
void pad_points(Dataset *dataset, int64_t set, int64_t count);

// The coordinates of a grid; nothing if the points are scattered.
void dataset_copy_grid(Dataset *dataset, const Dataset *from);
// With their calendar.
void dataset_copy_time_units(Dataset *dataset, const Dataset *from);

// Gives each trajectory of `dataset` the points, mask and static fields and the parameters of a run, from two
// data sets whose facts agree with its own.
void dataset_copy_cases(Dataset *dataset, const Dataset *points, const Dataset *parameters, DataPart runs);

// [...grid, space axes]
Shape points_shape(DataFacts facts);

// The coordinates of every point of a grid, in that shape, for the caller to free.
float *dataset_points(const Dataset *dataset);
