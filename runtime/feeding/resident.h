// Training data that lives on a GPU, which gathers each batch itself: only the numbers of the rows travel.
#pragma once

#include "runtime/feeding/gathers.h"

typedef struct ResidentData ResidentData;

// Whether the device has memory of its own, and the tables fit in what is left of it.
bool resident_data_suits(const Engine *engine, const Gathers *gathers);

// An engine can have one at a time.
ResidentData *resident_data_create(Engine *engine, const Gathers *gathers, GError **error);
void resident_data_destroy(ResidentData *data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResidentData, resident_data_destroy)

// As batch_send.
bool resident_data_gather(ResidentData *data, const Draw *draws, GError **error);
