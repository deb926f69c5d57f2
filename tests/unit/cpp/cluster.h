/* The C tests' head, for C++, which cannot include their fixture. */
#pragma once

#include <check.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each test starts with a head whose join files are in head/. */
void add_cpp_tests(TCase *tests);
void cluster_kill_head(void);
void cluster_start_head(void);

#ifdef __cplusplus
}
#endif
