/* Who may ask for what, and how each request is answered. */
#include "head/core/state.h"

#include "common/limits.h"

#define AGENTS (1U << ROLE_AGENT)
#define READERS (1U << ROLE_VIEWER | 1U << ROLE_USER)

typedef bool handler(struct core *core, const struct request *request, struct page *answer,
                     struct error *error);

static bool tell_status(struct core *core, const struct request *request, struct page *answer,
                        struct error *error)
{
    (void)request;
    (void)error;
    answer->json = status_json(core);
    return true;
}

static const struct {
    bool known;
    unsigned roles;  /* besides admin */
    handler *answer; /* with one page; NULL for a feed */
} operations[OP_COUNT] = {
    [OP_STATUS] = {true, READERS, tell_status},
    [OP_NODES] = {true, READERS},
    [OP_NODE] = {true, READERS},
    [OP_DEATHS] = {true, READERS},
    [OP_EVENTS] = {true, READERS | AGENTS},
    [OP_WATCH] = {true, READERS | AGENTS},
    [OP_WAIT] = {true, READERS},
    [OP_ROTATE] = {true, 0, secrets_rotate},
    [OP_BACKUP] = {true, 0},
};

static bool check_role(const struct peer *peer, enum operation op, struct error *error)
{
    if (!operations[op].known)
        return FAIL(error, ERROR_INVALID,
                    "this head, version %s, does not know that request: upgrade it",
                    MUSTER_VERSION);
    enum role role = peer->secret->role;
    if (role == ROLE_ADMIN || (operations[op].roles & 1U << role))
        return true;

    int least = ROLE_VIEWER;
    while (least < ROLE_ADMIN && !(operations[op].roles & 1U << least))
        least++;
    return FAIL(error, ERROR_REFUSED, "the %s role may not ask for %s: use the head's %s.join",
                role_names[role], operation_names[op], role_names[least]);
}

/* The receipt commits with the change, so the same request again only gets the same answer. */
static bool change_once(struct core *core, const struct request *request, struct page *answer,
                        struct error *error)
{
    if (!request->key[0])
        return FAIL(error, ERROR_INVALID, "a request that changes something needs a key");
    const struct page *earlier = receipts_find(core, request->key);
    if (earlier) {
        shape_copy_into(&page_shape, answer, earlier);
        return true;
    }
    if (!journal_healthy(core))
        return FAIL(error, ERROR_REFUSED, "the head can change nothing for now: %s",
                    core->journal.problem.message);
    if (!operations[request->op].answer(core, request, answer, error))
        return false;
    receipts_add(core, request->key, answer);
    return true;
}

static bool serve(struct core *core, struct peer *peer, const struct request *request,
                  struct error *error)
{
    if (!check_role(peer, request->op, error))
        return false;
    if (!operations[request->op].answer)
        return feeds_open(core, peer, request, error);

    bool changes = operation_changes(request->op);
    AUTO_MESSAGE struct message reply = {MESSAGE_PAGE, .page = {0}};
    if (!(changes ? change_once : operations[request->op].answer)(core, request, &reply.page,
                                                                  error))
        return false;
    reply.page.id = request->id;
    reply.page.last = true;
    (changes ? journal_promise : peer_send)(core, peer, &reply);
    return true;
}

void requests_receive(struct core *core, struct peer *peer, const struct request *request)
{
    struct error error;
    if (!serve(core, peer, request, &error))
        peer_fail(core, peer, request->id, &error);
}
