// Web pages that are one file, and work offline.
#pragma once

#include "compiler/ir/embedded.h"

#include <glib.h>
#include <jansson.h>

// Of `files`, each *.css becomes a style sheet, each *.html a part of the body and each *.js a script, in
// their order; scripts come last, share one global scope, and find `data` there as PAGE_DATA. The title and
// the data may hold any text. The page can load nothing but data: and blob: images. The caller frees it.
GString *page_assemble(const char *title, const EmbeddedFile *files, const json_t *data);

// A JSON string of any bytes, such as a path: those that are not UTF-8 are replaced. A new reference.
json_t *json_of_bytes(const char *bytes);
