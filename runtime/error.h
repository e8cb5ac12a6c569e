// The failures that a caller may want to tell from the rest.
#pragma once

#include "compiler/ir/error.h"

#define ENGINE_ERROR g_quark_from_static_string("nsm-engine")

typedef enum {
  ENGINE_ERROR_ABSENT, // a library or the GPU is not there at all
  ENGINE_ERROR_MEMORY,
  ENGINE_ERROR_NOT_FINITE,
  ENGINE_ERROR_STOPPED, // on request
} EngineErrorCode;
