/* Holding a lease, and the errors that a placement or a lease can end in. */
#include "client/api/objects.h"

#include <string.h>

#include "common/base/text.h"
#include "common/wire/json.h"

#define DEFAULT_HOLDER_TIMEOUT MINUTE
#define CLOSE_WAIT (3 * SECOND)

static muster_error *error_of_lease(struct lease *lease)
{
    struct buf message = {0};
    enum error_code code = lease->state == LEASE_NODE_DIED ? ERROR_NODE_DIED : ERROR_LEASE_ENDED;
    if (lease->state == LEASE_BUSY || lease->state == LEASE_IMPOSSIBLE) {
        AUTO_JSON json_t *explanation = json_loads(or_empty(lease->explanation), 0, NULL);
        const char *text = json_string_value(json_object_get(explanation, "text"));
        buf_puts(&message, text ? text : "no node matches");
        code = ERROR_NO_MATCH;
    } else {
        lease_describe_end(lease, &message);
    }
    muster_error *error = NEW(muster_error);
    error_set(&error->error, code, "%s", message.data);
    error->message = buf_take(&message);
    error->lease = lease_ref(lease);
    return error;
}

muster_result *result_or_refusal(muster_result *result, muster_error **error)
{
    const lease_list *leases = &result->page->leases;
    if (result->op != OP_PLACE || leases->count == 0 || leases->items[0]->state == LEASE_HELD ||
        leases->items[0]->state == LEASE_FITS)
        return result;
    if (error)
        *error = error_of_lease(leases->items[0]);
    muster_result_free(result);
    return NULL;
}

muster_lease *muster_lease_open(muster_client *client, const muster_request *request,
                                muster_error **error)
{
    struct error why = {ERROR_INVALID, "only a MUSTER_PLACE that is no dry run can be held"};
    if (request->request.op != OP_PLACE || request->request.dry_run)
        return give_error(error, &why);

    /* The key is the lease's id, so it can be released before the head has answered. */
    muster_request held = *request;
    token_new(held.request.key);
    if (!held.request.holder_timeout)
        held.request.holder_timeout = DEFAULT_HOLDER_TIMEOUT;
    /* A timeout would end the lease too, so it bounds only the wait. */
    held.request.wait = millis_min(held.request.wait, held.timeout);
    held.timeout = NEVER;
    muster_call *call = call_start(client, &held, false, &why);
    if (!call)
        return give_error(error, &why);
    memcpy(call->key, held.request.key, TOKEN_SIZE);
    return (muster_lease *)call;
}

muster_result *muster_lease_next(muster_lease *lease, int64_t timeout, muster_error **error)
{
    muster_call *call = (muster_call *)lease;
    struct error why;
    muster_result *result = NULL;
    pthread_mutex_lock(&call->client->lock);
    const struct parcel *parcel =
        call_next_parcel(call, after(clock_now(), duration_given(timeout)), &why);
    if (parcel) {
        result = NEW(muster_result);
        *result = (muster_result){OP_PLACE, shape_copy(&page_shape, &parcel->page)};
        /* The last word stays, for whoever asks again. */
        if (!parcel->page.last)
            call_finish_parcel(call);
    }
    pthread_mutex_unlock(&call->client->lock);
    return result ? result_or_refusal(result, error) : give_error(error, &why);
}

bool muster_lease_release(muster_lease *lease, int64_t timeout, muster_error **error)
{
    muster_call *call = (muster_call *)lease;
    pthread_mutex_lock(&call->client->lock);
    bool over = call->over;
    pthread_mutex_unlock(&call->client->lock);
    if (over)
        return true;

    /* Cancelling releases it in the background. This asks the same, for the sake of the answer. */
    muster_call_cancel(call);
    muster_request request = {{.op = OP_RELEASE, .lease = call->key}, duration_given(timeout)};
    muster_error *why = NULL;
    muster_result_free(muster_run(call->client, &request, &why));
    bool released = !why || muster_error_code(why) == MUSTER_NOT_FOUND;
    if (released || !error)
        muster_error_free(why);
    else
        *error = why;
    return released;
}

void muster_lease_close(muster_lease *lease)
{
    if (!lease)
        return;
    muster_lease_release(lease, CLOSE_WAIT, NULL);
    muster_call_free((muster_call *)lease);
}
