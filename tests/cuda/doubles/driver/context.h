// The primary context, which is the only one.
#pragma once

#include "tests/cuda/doubles/driver/call.h"

// That cuInit has succeeded in this process.
bool demand_driver(Call *call);
// That the context is the calling thread's. Enough for giving things back.
bool demand_context(Call *call);
// That, and that no work has faulted. A fault is reported once, and then only passed on as a status.
bool demand_sound_context(Call *call);

// The context stays ruined until its last user has released it.
void context_ruin(CUresult fault);
bool context_is_ruined(void);

// That of the latest cuDeviceGet.
int device_ordinal(void);
