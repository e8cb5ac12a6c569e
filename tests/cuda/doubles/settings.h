// What the doubles pretend to be. Each setting is the variable NSM_DOUBLE_<name> of the environment, read
// whenever it is needed, so that a test may change it at any time. README.md lists them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// "" if it is not set.
const char *setting_text(const char *name);
bool setting_is(const char *name, const char *word);
// Ends the process if it is set to anything but a whole number.
int64_t setting_number(const char *name, int64_t usual);

// 90 for sm_90.
int pretended_architecture(void);
// The most that a block may have, once its kernel has opted in.
int pretended_shared_bytes(void);
