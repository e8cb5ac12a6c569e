// The standard spacing of a .nsm file. Only white space changes, and lines break where their author broke
// them.
#pragma once

#include "compiler/ir/source.h"

// The file as it should be saved, for the caller to free. It has been parsed again, and gave the same syntax
// tree. A byte order mark and CRLF stay. Fails on a syntax error, and on bytes that are not UTF-8.
GString *format_file(const char *name, const GString *saved, GError **error);
