// The commands of nsmc, each in the file of its name.
#pragma once

#include "tools/nsmc/settings.h"

extern const Command RUN_COMMAND, TRAIN_COMMAND, EVAL_COMMAND, PREDICT_COMMAND, CHECK_COMMAND, DUMP_COMMAND,
    CALL_COMMAND, BENCH_COMMAND, SELFTEST_COMMAND, GENERATE_COMMAND;
