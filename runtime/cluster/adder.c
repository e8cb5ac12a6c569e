#include "runtime/cluster/adder.h"

#include "runtime/cluster/nccl.h"
#include "runtime/device/cuda/cuda_device.h"

typedef struct {
  Adder base;
  Cluster *cluster;
} HostAdder;

static bool host_begin(Adder *adder, DeviceMemory memory, G_GNUC_UNUSED GError **error) {
  Cluster *cluster = ((HostAdder *)adder)->cluster;
  cluster->begin_sum(cluster, memory.address.pointer, (int)memory.floats);
  return true;
}

static bool host_finish(Adder *adder, G_GNUC_UNUSED GError **error) {
  Cluster *cluster = ((HostAdder *)adder)->cluster;
  cluster->finish_sums(cluster);
  return true;
}

static void host_destroy(Adder *adder) {
  g_free(adder);
}

Adder *adder_create(const Device *device, Cluster *cluster, GError **error) {
  if (device->target.dialect == DIALECT_CUDA)
    return nccl_adder_create(gpu_of(device), cluster, error);
  HostAdder *host = g_new(HostAdder, 1);
  *host = (HostAdder){{host_begin, host_finish, host_destroy}, cluster};
  return &host->base;
}
