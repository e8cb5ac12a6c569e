// The input is a .nsm file.
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutation.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static const DataFacts FACTS[] = {
      {.grid = {1, {16}}, .channels = 1},
      {.grid = {2, {8, 6}}, .channels = 2, .parameters = 1, .statics = 1},
      {.grid = {1, {16}}, .channels = 1, .points = POINTS_OWN, .dimensions = 2},
  };
  g_autoptr(GError) error = NULL;
  g_autoptr(Module) module = module_open(file_holding(bytes, size), NULL, &error);
  g_assert(!module != !error);
  if (!module)
    return 0;
  DataFacts facts = FACTS[size % 5 % G_N_ELEMENTS(FACTS)];
  facts.use = (DataUse){.runs = 4, .frames = 9, .frames_at_once = 8};
  exercise_module(module, facts, size, NULL, NULL);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  g_autoptr(GString) text = g_string_new_len((const char *)bytes, (gssize)size);
  mutate_text(text, random);
  return hand_back(text, bytes, room);
}
