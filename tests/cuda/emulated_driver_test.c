// The driver's double: that it refuses what a real driver forbids, keeps count, and plays other GPUs.
#include "runtime/engine.h"
#include "tests/cuda/doubles/select.h"
#include "tests/cuda/doubles/support/rig.h"

static const char KERNELS[] = "extern \"C\" __global__ void __launch_bounds__(256) increment(float *x) {\n"
                              "  if (threadIdx.x == 0) x[blockIdx.x] += 1;\n"
                              "}\n";

static GBytes *cubin;

static int set_up(void **state) {
  *state = rig_create();
  rig_load(*state, cubin);
  return 0;
}

static int tear_down(void **state) {
  rig_destroy(*state);
  return double_counts().live_objects == 0 ? 0 : -1;
}

static RigLaunch increment(CudaAddress x) {
  return (RigLaunch){"increment", 1, 32, 0, {(int64_t)x}};
}

static float read_scalar(const Rig *rig, CudaAddress x) {
  float value = 0;
  assert_success(rig_read(rig, x, &value, sizeof value));
  return value;
}

// ---- Rules

static void launches_keep_to_the_limits(void **state) {
  Rig *rig = *state;
  int64_t x = (int64_t)rig_allocate(rig, &(float){0}, sizeof(float));
  assert_refused(rig_launch(rig, NULL, increment(x)));
  assert_refused(rig_launch(rig, rig->stream, increment(x + 4)));
  assert_refused(rig_launch(rig, rig->stream, (RigLaunch){"increment", 0, 32, 0, {x}}));
  assert_refused(rig_launch(rig, rig->stream, (RigLaunch){"increment", 1U << 31, 32, 0, {x}}));
  assert_refused(rig_launch(rig, rig->stream, (RigLaunch){"increment", 1, 257, 0, {x}}));
  CudaFunction *function = rig_function(rig, "increment");
  assert_refused(
      rig->driver.cuLaunchKernel(function, 1, 65536, 1, 1, 1, 1, 0, rig->stream, (void *[]){&x}, NULL));

  RigLaunch roomy = {"increment", 1, 256, 227 << 10, {x}};
  assert_refused(rig_launch(rig, rig->stream, roomy));
  assert_refused(rig->driver.cuFuncSetAttribute(function, CUDA_FUNCTION_MOST_SHARED_BYTES, 228 << 10));
  assert_success(rig->driver.cuFuncSetAttribute(function, CUDA_FUNCTION_MOST_SHARED_BYTES, 227 << 10));
  assert_success(rig_launch(rig, rig->stream, roomy));
  assert_true(read_scalar(rig, x) == 1);
}

static void copies_keep_to_their_allocations(void **state) {
  Rig *rig = *state;
  float values[3] = {0};
  CudaAddress x = rig_allocate(rig, values, sizeof values);
  assert_refused(rig->driver.cuMemcpyHtoDAsync_v2(x + 4, values, sizeof values, rig->stream));
  assert_refused(rig->driver.cuMemcpyDtoHAsync_v2(values, x - 4, sizeof values, rig->stream));
  assert_refused(rig->driver.cuMemcpyDtoDAsync_v2(x, x + 4, 8, rig->stream));
  assert_refused(rig->driver.cuMemsetD32Async(x, 0, 4, rig->stream));
  assert_refused(rig->driver.cuMemFree_v2(x + 4));
}

static void assert_capture_fails(const Rig *rig) {
  CudaGraph *graph = NULL;
  assert_refused(rig->driver.cuStreamEndCapture(rig->stream, &graph));
  assert_null(graph);
  assert_success(rig->driver.cuStreamSynchronize(rig->stream));
}

static void a_capture_neither_waits_nor_allocates(void **state) {
  Rig *rig = *state;
  const CudaDriver *driver = &rig->driver;
  rig_begin_capture(rig);
  assert_refused(driver->cuStreamSynchronize(rig->stream));
  assert_capture_fails(rig);
  rig_begin_capture(rig);
  assert_refused(driver->cuMemAlloc_v2(&(CudaAddress){0}, 4));
  assert_capture_fails(rig);
  rig_begin_capture(rig);
  assert_refused(driver->cuModuleLoadData(&(CudaModule *){NULL}, g_bytes_get_data(cubin, NULL)));
  assert_capture_fails(rig);
}

static void a_capture_is_closed_on_itself(void **state) {
  Rig *rig = *state;
  CudaAddress x = rig_allocate(rig, NULL, sizeof(float));
  assert_success(rig->driver.cuEventRecord(rig->event, rig->side));
  rig_begin_capture(rig);
  assert_refused(rig->driver.cuStreamWaitEvent(rig->stream, rig->event, 0));
  assert_capture_fails(rig);

  rig_begin_capture(rig);
  rig_order(rig, rig->stream, rig->side);
  assert_success(rig_launch(rig, rig->side, increment(x)));
  assert_refused(rig->driver.cuMemcpyHtoDAsync_v2(x, &(float){0}, sizeof(float), rig->stream));
  assert_refused(rig->driver.cuStreamEndCapture(rig->side, &(CudaGraph *){NULL}));
  assert_capture_fails(rig);
  assert_refused(rig->driver.cuEventSynchronize(rig->event));
}

static void *allocate_without_context(void *rig) {
  return GUINT_TO_POINTER(((const Rig *)rig)->driver.cuMemAlloc_v2(&(CudaAddress){0}, 4));
}

static void each_thread_needs_the_context(void **state) {
  assert_refused(GPOINTER_TO_UINT(g_thread_join(g_thread_new("other", allocate_without_context, *state))));
}

static void leaks_are_reported(G_GNUC_UNUSED void **state) {
  Rig *rig = rig_create();
  int64_t complaints = double_counts().complaints;
  assert_success(rig->driver.cuMemAlloc_v2(&(CudaAddress){0}, 4));
  rig_destroy(rig);
  assert_int_equal(double_counts().complaints, complaints + 1);
}

// ---- Counts

static void work_runs_only_when_the_host_waits(void **state) {
  Rig *rig = *state;
  CudaAddress x = rig_allocate(rig, &(float){0}, sizeof(float));
  DoubleCounts before = double_counts();
  rig_begin_capture(rig);
  assert_success(rig_launch(rig, rig->stream, increment(x)));
  assert_success(rig_launch(rig, rig->stream, increment(x)));
  CudaGraphExecutable *graph = rig_end_capture(rig);
  for (int i = 0; i < 3; i++)
    assert_success(rig->driver.cuGraphLaunch(graph, rig->stream));
  assert_success(rig->driver.cuGraphExecDestroy(graph));
  assert_success(rig_launch(rig, rig->stream, increment(x)));
  assert_int_equal(double_counts().kernels, before.kernels);

  assert_true(read_scalar(rig, x) == 7);
  DoubleCounts after = double_counts();
  assert_int_equal(after.kernels - before.kernels, 7);
  assert_int_equal(after.launches - before.launches, 1);
  assert_int_equal(after.graph_launches - before.graph_launches, 3);
  assert_int_equal(after.downloads - before.downloads, 1);
  assert_int_equal(after.synchronizations - before.synchronizations, 1);
}

// ---- Other GPUs

static void a_faulty_gpu_computes_wrong_numbers(void **state) {
  Rig *rig = *state;
  CudaAddress x = rig_allocate(rig, &(float){15}, sizeof(float));
  pretend("FAULTY", "1");
  assert_success(rig_launch(rig, rig->stream, increment(x)));
  float value = read_scalar(rig, x);
  pretend("FAULTY", NULL);
  assert_true(value == 17);
}

static void assert_unusable(const char *setting, const char *value, const char *text) {
  GError *error = NULL;
  pretend(setting, value);
  Engine *engine = engine_create(&(EngineOptions){.device = DEVICE_CUDA}, &error);
  pretend(setting, NULL);
  assert_null(engine);
  assert_error_says(&error, text);
}

static void an_unusable_gpu_is_explained(G_GNUC_UNUSED void **state) {
  assert_unusable("DEVICES", "0", "GPU");
  assert_unusable("ARCHITECTURE", "75", "sm_75");
  assert_unusable("DRIVER_VERSION", "11080", "update the driver");
}

static void memory_runs_out(void **state) {
  Rig *rig = *state;
  size_t free_bytes = 0, total_bytes = 0;
  pretend("MEMORY_BYTES", "1000");
  rig_allocate(rig, NULL, 600);
  CudaStatus status = rig->driver.cuMemAlloc_v2(&(CudaAddress){0}, 600);
  assert_success(rig->driver.cuMemGetInfo_v2(&free_bytes, &total_bytes));
  pretend("MEMORY_BYTES", NULL);
  assert_int_equal(status, CUDA_OUT_OF_MEMORY);
  assert_true(free_bytes == 400 && total_bytes == 1000);
}

static void a_cubin_fits_its_own_architecture(void **state) {
  const Rig *rig = *state;
  pretend("ARCHITECTURE", "120");
  CudaStatus status = rig->driver.cuModuleLoadData(&(CudaModule *){NULL}, g_bytes_get_data(cubin, NULL));
  pretend("ARCHITECTURE", NULL);
  assert_int_not_equal(status, 0);
}

#define ON_A_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  if (!select_doubles())
    return SKIPPED;
  cubin = rig_compile(KERNELS, 90);
  const struct CMUnitTest tests[] = {
      ON_A_RIG(launches_keep_to_the_limits),           ON_A_RIG(copies_keep_to_their_allocations),
      ON_A_RIG(a_capture_neither_waits_nor_allocates), ON_A_RIG(a_capture_is_closed_on_itself),
      ON_A_RIG(each_thread_needs_the_context),         cmocka_unit_test(leaks_are_reported),
      ON_A_RIG(work_runs_only_when_the_host_waits),    ON_A_RIG(a_faulty_gpu_computes_wrong_numbers),
      cmocka_unit_test(an_unusable_gpu_is_explained),  ON_A_RIG(memory_runs_out),
      ON_A_RIG(a_cubin_fits_its_own_architecture),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  g_bytes_unref(cubin);
  return failures;
}
