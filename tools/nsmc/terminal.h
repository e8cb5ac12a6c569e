// Lines that quote a stranger's names.
#pragma once

#include <glib.h>
#include <stdio.h>

// Prints the text as printable_line gives it, and then a newline.
void print_line(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);
