#include "runtime/device/cpu/cgroup.h"
#include "tests/devices/scratch.h"

static void version_2_takes_the_tightest_ancestor(void **state) {
  write_file(*state, "jobs/cpu.max", "250000 100000\n");
  write_file(*state, "jobs/memory.max", "max\n");
  write_file(*state, "jobs/mine/cpu.max", "max 100000\n");
  write_file(*state, "jobs/mine/memory.max", "4096\n");
  write_file(*state, "jobs/other/cpu.max", "100000 100000\n");
  CgroupLimits limits = cgroup_limits(*state, "0::/jobs/mine\n");
  assert_int_equal(limits.processors, 3);
  assert_int_equal(limits.memory_bytes, 4096);
}

// A container has its own group at the mount point, under whatever name the host gives it.
static void version_1_in_a_container(void **state) {
  write_file(*state, "cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write_file(*state, "cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write_file(*state, "memory/memory.limit_in_bytes", "8192\n");
  CgroupLimits limits = cgroup_limits(*state, "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n");
  assert_int_equal(limits.processors, 1);
  assert_int_equal(limits.memory_bytes, 8192);
}

static void no_limit_is_the_largest_number(void **state) {
  write_file(*state, "cpu/cpu.cfs_quota_us", "-1\n");
  write_file(*state, "cpu/cpu.cfs_period_us", "100000\n");
  CgroupLimits limits = cgroup_limits(*state, "nonsense\n1:cpu:/\n0::/\n");
  assert_int_equal(limits.processors, INT64_MAX);
  assert_int_equal(limits.memory_bytes, INT64_MAX);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_scratch, remove_scratch)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(version_2_takes_the_tightest_ancestor),
      TEST(version_1_in_a_container),
      TEST(no_limit_is_the_largest_number),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
