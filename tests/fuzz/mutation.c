#include "tests/fuzz/mutation.h"

#include "compiler/frontend/elaborator.h"

#include <inttypes.h>
#include <string.h>

static size_t below(GRand *random, size_t count) {
  return g_rand_int(random) % count;
}

int64_t awkward_number(GRand *random) {
  static const int64_t LARGE[] = {
      31, 33, 64, 127, 1000, 46341, 65536, 1000003, 1 << 24, 1 << 30, INT32_MAX, INT64_C(1) << 32, INT64_MAX};
  int64_t size = below(random, 3) ? (int64_t)below(random, 18) : LARGE[below(random, G_N_ELEMENTS(LARGE))];
  return below(random, 8) ? size : -size;
}

typedef struct {
  size_t start, length;
} Stretch;

static bool is_in_word(char c) {
  return g_ascii_isalnum(c) || c == '_';
}

static bool is_in_number(char c) {
  return g_ascii_isdigit(c);
}

static bool is_in_operator(char c) {
  return c && strchr("+-*/%^<>", c);
}

static bool is_in_line(char c) {
  return c != '\n';
}

// The first run of such characters from a random place on. It is empty if there is none.
static Stretch pick(const GString *text, bool (*belongs)(char), GRand *random) {
  size_t start = below(random, text->len + 1);
  while (start < text->len && !belongs(text->str[start]))
    start++;
  size_t end = start;
  while (start > 0 && belongs(text->str[start - 1]))
    start--;
  while (end < text->len && belongs(text->str[end]))
    end++;
  return (Stretch){start, end - start};
}

static char *copy_of(const GString *text, Stretch stretch) {
  return g_strndup(text->str + stretch.start, stretch.length);
}

// Takes the replacement.
static void replace(GString *text, Stretch stretch, char *replacement) {
  g_string_erase(text, (gssize)stretch.start, (gssize)stretch.length);
  g_string_insert(text, (gssize)stretch.start, replacement);
  g_free(replacement);
}

static const char *any_builtin(GRand *random) {
  size_t count = 1;
  while (BUILTINS[count].name)
    count++;
  return BUILTINS[below(random, count)].name;
}

static void mutate_bytes(GString *text) {
  enum { MOST_GROWTH = 64 };
  size_t size = text->len;
  g_string_set_size(text, size + MOST_GROWTH);
  g_string_set_size(text, LLVMFuzzerMutate((uint8_t *)text->str, size, text->len));
}

void mutate_text(GString *text, GRand *random) {
  Stretch word = pick(text, is_in_word, random), line = pick(text, is_in_line, random);
  switch (below(random, 10)) {
  case 0:
  case 1:
  case 2:
    replace(text, pick(text, is_in_number, random), g_strdup_printf("%" PRId64, awkward_number(random)));
    break;
  case 3:
    replace(text, word, copy_of(text, pick(text, is_in_word, random)));
    break;
  case 4:
    replace(text, word, g_strdup(any_builtin(random)));
    break;
  case 5:
    replace(text, pick(text, is_in_operator, random), g_strndup(&"+-*/%^<>"[below(random, 8)], 1));
    break;
  case 6:
    replace(text, line, copy_of(text, pick(text, is_in_line, random)));
    break;
  default:
    mutate_bytes(text);
  }
}

size_t hand_back(const GString *text, uint8_t *bytes, size_t room) {
  memcpy(bytes, text->str, MIN(text->len, room));
  return MIN(text->len, room);
}
