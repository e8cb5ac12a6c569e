// Generated sets on disk. They may be larger than memory, and take many minutes. So a file claims its space
// first, and has no name until it is whole: a process that is killed leaves nothing behind.
#pragma once

#include "tools/generators/recipe.h"

// The recipe's data set is a header on a grid, with its parameters if it has any.
bool set_file_write(const Recipe *recipe, const Generation *generation, const char *path, GError **error);

bool set_file_copy(const char *source, const char *path, GError **error);
