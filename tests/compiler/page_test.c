#include "compiler/print/page.h"
#include "runtime/files/json.h"
#include "tests/support/test.h"

#include <string.h>

static void text_stays_text(G_GNUC_UNUSED void **state) {
  const EmbeddedFile files[] = {
      {"a.js", "first()"}, {"b.css", "p {}"}, {"c.html", "<p>"}, {"d.txt", "no"}, {0}};
  g_autoptr(JsonValue) data = json_of_bytes("</script><!-- \xff");
  g_autoptr(GString) page = page_assemble("</title>&\xff", files, data);
  assert_true(g_utf8_validate(page->str, -1, NULL));
  const char *in_order[] = {"<title>&lt;/title&gt;&amp;\uFFFD</title>", "<style>\np {}</style>", "<p>",
                            ">\"\\u003c/script>\\u003c!-- \uFFFD\"</script>", "<script>\nfirst()</script>"};
  const char *rest = page->str;
  for (size_t i = 0; i < G_N_ELEMENTS(in_order); i++)
    assert_non_null(rest = strstr(rest, in_order[i]));
  assert_null(strstr(page->str, "\nno"));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(text_stays_text)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
