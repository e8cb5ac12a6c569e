// The trajectories of one file. Messages name it.
#pragma once

#include "runtime/data/arrangement.h"

typedef struct {
  Container *file;
  Arrangement arrangement;
  Dataset *header; // of this file alone, with coordinates that rise
  Mask reversed;   // the axes whose coordinates fall on disk
} FileReader;

// Completes the provenance's layout unless that is done, and must not outlive it. Adds to its files.
FileReader *file_reader_open(const char *path, Provenance *provenance, bool in_series, GError **error);
void file_reader_close(FileReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileReader, file_reader_close)

// Whether a field or a static one has a marker for missing values, which need not occur.
bool file_reader_has_markers(const FileReader *reader);

// Its grid or scattered points, as dataset_read_points gives them.
Dataset *file_reader_points(const FileReader *reader, GError **error);

// Fills in the part of the data set that begins at `first`. Past frame 0, its parameters and static fields
// must be those that are there. Sets `saw_missing` if a value is MISSING.
bool file_reader_read(const FileReader *reader, Dataset *dataset, FrameIndex first, bool *saw_missing,
                      GError **error);

// The file's own bytes, if they are its values as a data set holds them; else NULL. With these as its values,
// a data set is only checked by file_reader_read.
Store *file_reader_map(const FileReader *reader);
