// Adds up device memory over the ranks, in place, while the device goes on with other work.
#pragma once

#include "runtime/cluster/cluster.h"
#include "runtime/device/device.h"

typedef struct Adder Adder;

struct Adder {
  // Once the runs started so far have ended.
  bool (*begin)(Adder *adder, DeviceMemory memory, GError **error);
  // Runs that are started from now on see all the sums.
  bool (*finish)(Adder *adder, GError **error);
  void (*destroy)(Adder *adder);
};

// Every rank calls it at once. The device must outlive it.
Adder *adder_create(const Device *device, Cluster *cluster, GError **error);
