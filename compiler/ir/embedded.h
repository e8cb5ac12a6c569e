// Text files compiled into the library, so that it works wherever it is installed.
#pragma once

typedef struct {
  const char *name; // without its folder
  const char *text;
} EmbeddedFile;

// Each array ends with an entry whose name is NULL.
extern const EmbeddedFile EMBEDDED_MODELS[];   // models/
extern const EmbeddedFile EMBEDDED_PRELUDES[]; // compiler/print/prelude/

// The text of the file called `name`, or NULL.
const char *embedded_text(const EmbeddedFile *files, const char *name);
