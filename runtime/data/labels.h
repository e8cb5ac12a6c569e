// What a file itself says of an array's axes.
#pragma once

#include "runtime/data/stored_array.h"

// By the names of its dimensions, or by the attributes that The Well gives its fields. Of rank 0 unless that
// tells them all.
AxisOrder labelled_axes(const StoredArray *array);
