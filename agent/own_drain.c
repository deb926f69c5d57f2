#include "agent/own_drain.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/limits.h"

enum {
    /* A deadline travels as a duration, so a request must not wait long for the head. */
    CALL_MS = 3000,
    RETRY_MS = 1000,
    /* Two deadlines this close are the same one, worked out twice. */
    SLACK_MS = 5000,
};

static bool clearly_earlier(millis deadline, millis other)
{
    return after(deadline, SLACK_MS) < other;
}

static bool is_copy_of(const struct drain *notice, const struct drain *drain)
{
    return notice && drain && drain->notice &&
           text_equal(or_empty(drain->message), notice->message);
}

bool own_drain_is_withdrawn(const struct own_drain *own, const struct drain *drain)
{
    return own->why_withdrawn && drain && drain->own && drain->notice;
}

void own_drain_clear(struct own_drain *own)
{
    loop_set_timer(own->loop, &own->again, NEVER);
    muster_call_free(own->call);
    shape_free(&drain_shape, own->notice);
    free(own->why_withdrawn);
}

void own_drain_give(struct own_drain *own, const char *message, millis deadline)
{
    if (own->notice && !clearly_earlier(deadline, own->deadline))
        return;
    if (!own->notice) {
        own->notice = shape_new(&drain_shape);
        own->notice->reason = REASON_PREEMPTED;
        own->notice->message = text_clean(or_empty(message), LIMIT_MESSAGE);
        own->notice->time = clock_wall();
        own->notice->own = true;
        replace_text(&own->why_withdrawn, NULL);
    }
    own->deadline = deadline;
    own->notice->deadline = deadline == NEVER ? 0 : after(clock_wall(), deadline - clock_now());
}

void own_drain_withdraw(struct own_drain *own, const char *message)
{
    replace_text(&own->why_withdrawn, message);
    shape_free(&drain_shape, own->notice);
    own->notice = NULL;
}

static muster_call *ask(struct own_drain *own, const struct request *order, struct error *error)
{
    muster_request *request = muster_request_new((muster_operation)order->op);
    muster_request_set_self(request, true);
    muster_request_set_message(request, order->message);
    muster_request_set_leave(request, order->leave);
    muster_request_set_timeout(request, CALL_MS);
    struct request *fields = request_of(request);
    fields->reason = order->reason;
    fields->deadline = order->deadline;
    fields->notice = order->notice;
    if (order->by)
        replace_text(&fields->by, order->by);

    muster_error *failure = NULL;
    muster_call *call = muster_start(muster_member_client(own->member), request, &failure);
    muster_request_free(request);
    if (!call)
        error_take(failure, error);
    return call;
}

muster_call *own_drain_order(struct own_drain *own, const struct request *order,
                             struct error *error)
{
    if (own->notice && order->op == OP_UNDRAIN) {
        error_set(error, ERROR_REFUSED, "the cloud's notice still stands: %s",
                  own->notice->message);
        return NULL;
    }
    return ask(own, order, error);
}

/* Its `op` is OP_NONE if the head is in step. */
static struct request what_is_lacking(const struct own_drain *own,
                                      const struct member_status *status)
{
    struct request order = {.reason = REASON_PREEMPTED};
    const struct drain *drain = status->node->drain;
    bool late = status->drain && clearly_earlier(own->deadline, status->deadline);
    if (own->notice && (!is_copy_of(own->notice, drain) || late)) {
        order.op = OP_DRAIN;
        order.notice = true;
        order.message = own->notice->message;
        order.deadline = own->deadline == NEVER ? 0 : millis_max(own->deadline - clock_now(), 1);
    } else if (own_drain_is_withdrawn(own, drain)) {
        order.op = OP_UNDRAIN;
        order.message = own->why_withdrawn;
    }
    return order;
}

static void end_call(struct own_drain *own)
{
    muster_error *error = NULL;
    muster_result_free(muster_call_result(own->call, &error));
    if (error)
        log_warning("cannot tell the head about the notice: %s; still trying",
                    muster_error_message(error));
    muster_error_free(error);
    muster_call_free(own->call);
    own->call = NULL;
}

static void on_again(struct timer *timer)
{
    own_drain_poll(CONTAINER_OF(timer, struct own_drain, again));
}

void own_drain_poll(struct own_drain *own)
{
    if (own->call && muster_call_wait(own->call, 0))
        end_call(own);
    CLEANUP(member_status_clear) struct member_status status;
    member_status(own->member, &status);
    if (own->call || status.phase != MEMBER_JOINED ||
        muster_stale(muster_member_client(own->member)) >= 0)
        return;
    struct request order = what_is_lacking(own, &status);
    if (order.op == OP_NONE)
        return;
    if (clock_now() >= own->next_call) {
        own->next_call = clock_now() + RETRY_MS;
        own->call = ask(own, &order, &(struct error){0});
    }
    own->again.fire = on_again;
    loop_set_timer(own->loop, &own->again, own->next_call);
}
