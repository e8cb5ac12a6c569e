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

// The path of a file of the source tree, or of its copy in NSM_TEST_SOURCE_DIR, for the caller to free. A
// test that goes into the bundle for a GPU must find its files so.
char *source_path(const char *relative);

// The path of a file of the reference material, for the caller to free. Skips the test when
// NSM_REFERENCE_DIR is not set.
char *reference_path(const char *relative);
