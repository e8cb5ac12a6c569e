// What every test program includes.
#pragma once

// cmocka.h needs these before it.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

// Fails the test with the error's message, if there is one.
void assert_no_error(const GError *error);

// Fails the test unless there is an error whose message contains `text`. Clears the error.
void assert_error_says(GError **error, const char *text);

// The path of a file of the reference material, for the caller to free. Skips the test when
// NSM_REFERENCE_DIR is not set.
char *reference_path(const char *relative);
