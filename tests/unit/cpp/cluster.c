#include "tests/unit/cpp/cluster.h"

#include "tests/unit/client/fixture.h"

void cluster_kill_head(void)
{
    kill_head();
}

void cluster_start_head(void)
{
    start_head();
}

void add_tests(TCase *tests)
{
    use_cluster(tests);
    add_cpp_tests(tests);
}
