// Running the nsmc that was built with the test, in the current folder.
#pragma once

#include "runtime/files/json.h"
#include "tests/support/test.h"

// It must succeed. Gives the standard output, for the caller to free.
char *nsmc(const char *arguments);
// The same, with --json.
json_t *nsmc_json(const char *arguments);
void assert_refused(const char *arguments, const char *cause);

double figure(const json_t *figures, const char *key);
