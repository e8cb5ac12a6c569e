// A launch's matrix product, as a call of cuBLASLt.
#pragma once

#include "runtime/device/cuda/gpu.h"
#include "runtime/device/device.h"

typedef struct Product Product;

// `arguments` are the launch's. NULL if the GPU has no library, or the library no algorithm that runs: both
// are normal, and leave the work to the launch's own kernel.
Product *product_create(const Gpu *gpu, const LibraryProduct *wanted, const Word *arguments,
                        Precision precision);
void product_destroy(Product *product);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Product, product_destroy)

size_t product_workspace_bytes(const Product *product);

// No other stream may use the workspace meanwhile.
bool product_start(const Product *product, CudaAddress workspace, CudaStream *stream, GError **error);
