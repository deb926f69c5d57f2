/* Exact timelines of enrolment and revocation, with every check running. */
#include <string.h>

#include "common/base/text.h"
#include "tests/sim/timeline.h"

static struct machine *desk;

static void ask(enum operation op, struct token_arguments given)
{
    errand_ask(desk->process, &(struct request){.op = op, .token = given});
    run(SECOND);
}

/* With an enrolment token for so many machines. */
static void begin(int seed, int64_t uses)
{
    begin_world(&default_settings, seed);
    desk = start_idle_desk();
    run(SECOND);
    ask(OP_TOKEN, (struct token_arguments){(char *)"rollout", (char *)"enrol", .uses = uses});
}

static struct machine *enrol(const char *name)
{
    struct machine *machine = machine_new(world, name);
    world_token(world, machine->token);
    machine_start(machine, 0);
    return machine;
}

static bool is_in(const struct machine *machine)
{
    return session_member_status(machine->process->session)->phase == MEMBER_JOINED;
}

static int count_enrolments(void)
{
    int count = 0;
    for (size_t i = 0; i < world->truth->log_count; i++)
        count += text_equal(world->truth->log[i].event->action, "enrol");
    return count;
}

/* The token has one use, so a second enrolment would lock the machine out. */
START_TEST(an_enrolment_survives_a_fault_at_any_moment)
{
    for (int seed = 0; seed < 200; seed++) {
        begin(seed, 1);
        if (seed % 2)
            head_slow_store(world->head, SECOND);
        struct machine *machine = enrol("n0");
        run(world_between(world, 0, 400));
        if (_i == 0)
            machine_lose_power(machine, SECOND);
        else if (_i == 1)
            head_restart(world->head, HEAD_LOSES_POWER, SECOND);
        else if (_i == 2)
            host_cut(world, &machine->host, true, false, 5 * SECOND);
        else
            head_fail_store(world->head, 3 * SECOND);
        run(30 * SECOND);
        ck_assert_msg(is_in(machine) && count_enrolments() == 1, "seed %d", seed);
        world_free(world);
    }
}
END_TEST

START_TEST(a_name_is_its_tokens_until_that_is_revoked)
{
    begin(1, 2);
    struct machine *first = enrol("n0");
    run(5 * SECOND);
    machine_lose_power(first, NEVER);
    struct machine *shared = machine_new(world, "n0"), *reimaged = enrol("n0");
    machine_start(shared, 0);
    head_restart(world->head, HEAD_CRASHES, SECOND);
    run(MINUTE);
    ck_assert(!is_in(shared) && !is_in(reimaged));

    machine_lose_power(shared, NEVER);
    ask(OP_REVOKE, (struct token_arguments){(char *)"n0"});
    run(15 * SECOND);
    ck_assert(is_in(reimaged));
    struct machine *third = enrol("n1");
    run(15 * SECOND);
    ck_assert(!is_in(third));
    ck_assert_int_eq(count_enrolments(), 2);
    world_free(world);
}
END_TEST

START_TEST(an_enrolment_cannot_take_the_name_of_a_living_node)
{
    begin(1, 2);
    struct machine *shared = machine_new(world, "n0");
    machine_start(shared, 0);
    run(5 * SECOND);
    struct machine *rival = enrol("n0");
    run(5 * SECOND);
    head_restart(world->head, HEAD_CRASHES, SECOND);
    run(MINUTE);
    ck_assert(is_in(shared) && count_enrolments() == 0);

    machine_lose_power(shared, NEVER);
    run(MINUTE);
    ck_assert(is_in(rival));
    world_free(world);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_enrolment_survives_a_fault_at_any_moment, 0, 4);
    tcase_add_test(tests, a_name_is_its_tokens_until_that_is_revoked);
    tcase_add_test(tests, an_enrolment_cannot_take_the_name_of_a_living_node);
}
