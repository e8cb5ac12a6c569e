// cuBLASLt's double: a product worked out by hand, and the promises that it holds its caller to.
#include "runtime/device/cuda/cublas_lt.h"
#include "tests/cuda/doubles/support/rig.h"

#include <math.h>

enum { A, B, D, MATRICES, WORKSPACE_BYTES = 1024 };

// Two products of a 2 by 3 matrix, which is stored transposed, and one 3 by 1 matrix, with a bias.
typedef struct {
  Rig *rig;
  Blas *blas;
  BlasOperation *operation;
  BlasLayout *layouts[MATRICES];
  BlasPreference *preference;
  CudaAddress matrices[MATRICES], workspace;
  BlasChoice choice;
} Fixture;

static BlasLayout *batch_layout(const Blas *blas, int rows, int columns, int leading, int64_t stride) {
  BlasLayout *layout = NULL;
  assert_success(blas->cublasLtMatrixLayoutCreate(&layout, BLAS_FLOAT, rows, columns, leading));
  assert_success(blas->cublasLtMatrixLayoutSetAttribute(layout, BLAS_LAYOUT_BATCH, &(int32_t){2}, 4));
  assert_success(blas->cublasLtMatrixLayoutSetAttribute(layout, BLAS_LAYOUT_BATCH_STRIDE, &stride, 8));
  return layout;
}

static int set_up(void **state) {
  Fixture *own = *state = g_new0(Fixture, 1);
  Rig *rig = own->rig = rig_create();
  const Blas *blas = own->blas = blas_create(NULL);
  assert_non_null(blas);
  const float a[] = {1, 2, 3, NAN, 4, 5, 6, NAN, 7, 8, 9, NAN, 0, 1, 0, NAN}, b[] = {1, 10, 100, NAN};
  own->matrices[A] = rig_allocate(rig, a, sizeof a);
  own->matrices[B] = rig_allocate(rig, b, sizeof b);
  own->matrices[D] = rig_allocate(rig, NULL, sizeof(float[4]));
  own->workspace = rig_allocate(rig, NULL, 2 * WORKSPACE_BYTES);
  own->layouts[A] = batch_layout(blas, 3, 2, 4, 8);
  own->layouts[B] = batch_layout(blas, 3, 1, 3, 0);
  own->layouts[D] = batch_layout(blas, 2, 1, 2, 2);
  CudaAddress bias = rig_allocate(rig, (float[]){0.5F, 0.25F}, sizeof(float[2]));
  assert_success(blas->cublasLtMatmulDescCreate(&own->operation, BLAS_COMPUTE_F32, BLAS_FLOAT));
  __typeof__(blas->cublasLtMatmulDescSetAttribute) set = blas->cublasLtMatmulDescSetAttribute;
  assert_success(set(own->operation, BLAS_OPERATION_TRANSPOSE_A, &(int32_t){BLAS_TRANSPOSED}, 4));
  assert_success(set(own->operation, BLAS_OPERATION_EPILOGUE, &(uint32_t){BLAS_ADD_BIAS}, 4));
  assert_success(set(own->operation, BLAS_OPERATION_BIAS, &bias, sizeof bias));
  assert_success(blas->cublasLtMatmulPreferenceCreate(&own->preference));
  assert_success(blas->cublasLtMatmulPreferenceSetAttribute(own->preference, BLAS_PREFER_WORKSPACE_BYTES,
                                                            &(uint64_t){WORKSPACE_BYTES}, 8));
  return 0;
}

static int tear_down(void **state) {
  g_autofree Fixture *own = *state;
  for (int i = 0; i < MATRICES; i++)
    own->blas->cublasLtMatrixLayoutDestroy(own->layouts[i]);
  own->blas->cublasLtMatmulPreferenceDestroy(own->preference);
  own->blas->cublasLtMatmulDescDestroy(own->operation);
  blas_destroy(own->blas);
  rig_destroy(own->rig);
  return 0;
}

// How many algorithms there are.
static int choose(Fixture *own) {
  int found = 0;
  BlasLayout **layouts = own->layouts;
  BlasStatus status = own->blas->cublasLtMatmulAlgoGetHeuristic(own->blas->handle, own->operation, layouts[A],
                                                                layouts[B], layouts[D], layouts[D],
                                                                own->preference, 1, &own->choice, &found);
  return status == 0 ? found : 0;
}

static BlasStatus multiply(const Fixture *own, size_t workspace_bytes, CudaStream *stream) {
  void *result = (void *)own->matrices[D];
  return own->blas->cublasLtMatmul(own->blas->handle, own->operation, &(float){2}, (void *)own->matrices[A],
                                   own->layouts[A], (void *)own->matrices[B], own->layouts[B], &(float){0},
                                   result, own->layouts[D], result, own->layouts[D], &own->choice.algorithm,
                                   (void *)own->workspace, workspace_bytes, stream);
}

static void it_multiplies_in_column_order(void **state) {
  Fixture *own = *state;
  float got[4], wanted[] = {2 * 321 + 0.5F, 2 * 654 + 0.25F, 2 * 987 + 0.5F, 2 * 10 + 0.25F};
  assert_int_equal(choose(own), 1);
  assert_success(multiply(own, WORKSPACE_BYTES, own->rig->stream));
  assert_success(rig_read(own->rig, own->matrices[D], got, sizeof got));
  assert_memory_equal(got, wanted, sizeof got);
}

static void alignment_is_256_bytes_unless_it_is_told_otherwise(void **state) {
  Fixture *own = *state;
  own->matrices[B] += sizeof(float);
  assert_int_equal(choose(own), 1);
  assert_refused(multiply(own, WORKSPACE_BYTES, own->rig->stream));
  assert_refused(own->blas->cublasLtMatmulPreferenceSetAttribute(own->preference, BLAS_PREFER_ALIGNMENT_B,
                                                                 &(uint64_t){4}, 8));
  assert_success(own->blas->cublasLtMatmulPreferenceSetAttribute(own->preference, BLAS_PREFER_ALIGNMENT_B,
                                                                 &(uint32_t){4}, 4));
  assert_int_equal(choose(own), 1);
  assert_success(multiply(own, WORKSPACE_BYTES, own->rig->stream));
  own->matrices[B] += sizeof(float); // and so past its end
  assert_refused(multiply(own, WORKSPACE_BYTES, own->rig->stream));
}

static void a_workspace_is_whole_aligned_and_of_one_stream(void **state) {
  Fixture *own = *state;
  assert_int_equal(choose(own), 1);
  assert_refused(multiply(own, WORKSPACE_BYTES / 2, own->rig->stream));
  assert_success(multiply(own, WORKSPACE_BYTES, own->rig->stream));
  assert_refused(multiply(own, WORKSPACE_BYTES, own->rig->side));
  own->workspace += 16;
  assert_refused(multiply(own, WORKSPACE_BYTES, own->rig->stream));
}

static void a_single_column_still_needs_its_leading_dimension(void **state) {
  Fixture *own = *state;
  own->blas->cublasLtMatrixLayoutDestroy(own->layouts[B]);
  own->layouts[B] = batch_layout(own->blas, 3, 1, 1, 0);
  assert_refused(choose(own) == 0);
}

static void there_may_be_no_algorithm(void **state) {
  Fixture *own = *state;
  pretend("NO_ALGORITHM", "bias");
  assert_int_equal(choose(own), 0);
  assert_refused(multiply(own, WORKSPACE_BYTES, own->rig->stream));
  assert_success(
      own->blas->cublasLtMatmulDescSetAttribute(own->operation, BLAS_OPERATION_EPILOGUE, &(uint32_t){1}, 4));
  assert_int_equal(choose(own), 1);
  pretend("NO_ALGORITHM", "all");
  assert_int_equal(choose(own), 0);
  pretend("NO_ALGORITHM", NULL);
}

#define ON_THE_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  if (!select_doubles())
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      ON_THE_FIXTURE(it_multiplies_in_column_order),
      ON_THE_FIXTURE(alignment_is_256_bytes_unless_it_is_told_otherwise),
      ON_THE_FIXTURE(a_workspace_is_whole_aligned_and_of_one_stream),
      ON_THE_FIXTURE(a_single_column_still_needs_its_leading_dimension),
      ON_THE_FIXTURE(there_may_be_no_algorithm),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
