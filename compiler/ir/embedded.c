#include "compiler/ir/embedded.h"

#include <string.h>

const char *embedded_text(const EmbeddedFile *files, const char *name) {
  for (; files->name; files++)
    if (strcmp(files->name, name) == 0)
      return files->text;
  return NULL;
}
