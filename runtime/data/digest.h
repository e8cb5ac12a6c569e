// Telling whether data is still what it was.
#pragma once

#include "runtime/data/dataset.h"

// A CRC-32 of all that training can see, whatever file or layout it came from. It reads every value.
uint32_t dataset_digest(const Dataset *dataset);
