/* Runs a target on each of its seeds, as a test that any compiler can build. */
#include "common/base/files.h"
#include "common/config/text_list.h"
#include "common/limits.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/unit.h"

static struct text_list seeds;

START_TEST(seed_breaks_no_rule)
{
    AUTO_BUF struct buf seed = {0};
    ck_assert(file_read(seeds.items[_i], LIMIT_FRAME, &seed, NULL));
    fprintf(stderr, "%s\n", seeds.items[_i]);
    LLVMFuzzerTestOneInput((const uint8_t *)buf_text(&seed), seed.size);
}

void add_tests(TCase *tests)
{
    REQUIRE(text_list_add_folder(&seeds, SEEDS));
    tcase_add_loop_test(tests, seed_breaks_no_rule, 0, (int)seeds.count);
}
