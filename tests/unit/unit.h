/* What every unit test program shares. */
#pragma once

#include <check.h>
#include <string.h>

/* Each program defines this, and main.c runs what it adds. */
void add_tests(TCase *tests);

#define assert_contains(text, part) \
    ck_assert_msg(strstr((text), (part)), "\"%s\" lacks \"%s\"", (text), (part))
