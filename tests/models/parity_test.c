// The library's models on the CPU, against the outputs and gradients of their authors' code.
#include "tests/support/modules.h"
#include "tests/support/parity.h"

static void models_equal_the_code_of_their_authors(void **state) {
  assert_parity(*state, "cpu");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(models_equal_the_code_of_their_authors)};
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
