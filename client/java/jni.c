/*
 * The C side of muster.Native: one function for each call of muster.h, and no state. Pointers cross
 * as jlong. Text crosses as bytes, because JNI's own strings are not real UTF-8. Nothing here calls
 * Java code.
 */
#include <jni.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "client/muster.h"

#define AT(address) ((void *)(intptr_t)(address))
#define ADDRESS(pointer) ((jlong)(intptr_t)(pointer))

/* What JNI passes first. */
#define CONTEXT __attribute__((unused)) JNIEnv *env, __attribute__((unused)) jclass class
#define EXPORT(declaration) \
    JNIEXPORT declaration; \
    JNIEXPORT declaration
#define NATIVE(type, name, ...) EXPORT(type Java_muster_Native_##name(CONTEXT, __VA_ARGS__))

/* Like the library, this aborts if memory runs out. */
static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        abort();
    return memory;
}

static char *from_java(JNIEnv *env, jbyteArray bytes)
{
    if (!bytes)
        return NULL;
    jsize size = (*env)->GetArrayLength(env, bytes);
    char *text = allocate(size, 1);
    (*env)->GetByteArrayRegion(env, bytes, 0, size, (jbyte *)text);
    return text;
}

static void drop(char **text)
{
    free(*text);
}

/* Declares NAME_text, for the rest of the block. */
#define TEXT(name) char *name##_text __attribute__((cleanup(drop))) = from_java(env, name)

static jbyteArray to_java(JNIEnv *env, const char *text)
{
    if (!text)
        return NULL;
    jsize size = (jsize)strlen(text);
    jbyteArray bytes = (*env)->NewByteArray(env, size);
    if (bytes)
        (*env)->SetByteArrayRegion(env, bytes, 0, size, (const jbyte *)text);
    return bytes;
}

static jbyteArray give_to_java(JNIEnv *env, char *text)
{
    jbyteArray bytes = to_java(env, text);
    muster_free(text);
    return bytes;
}

static void store(JNIEnv *env, jlongArray place, jlong value)
{
    (*env)->SetLongArrayRegion(env, place, 0, 1, &value);
}

/* Returns what `call` does, and stores in `failure` whatever it put in `error`. */
#define RETURN_OR_FAIL(call) \
    muster_error *error = NULL; \
    jlong value = ADDRESS(call); \
    store(env, failure, ADDRESS(error)); \
    return value

/* The shapes that recur: the name in Java, and the function of muster.h without its prefix. */
/* clang-format off */
#define DO(name, f) NATIVE(void, name, jlong at) { muster_##f(AT(at)); }
#define GET(type, name, f) NATIVE(type, name, jlong at) { return (type)muster_##f(AT(at)); }
#define GET_TEXT(name, f) \
    NATIVE(jbyteArray, name, jlong at) { return to_java(env, muster_##f(AT(at))); }
#define TAKE_TEXT(name, f) \
    NATIVE(jbyteArray, name, jlong at) { return give_to_java(env, muster_##f(AT(at))); }
#define ITEM(name, f) \
    NATIVE(jlong, name, jlong at, jint i) { return ADDRESS(muster_##f(AT(at), i)); }
#define ITEM_TEXT(name, f) \
    NATIVE(jbyteArray, name, jlong at, jint i) { return to_java(env, muster_##f(AT(at), i)); }
#define GET_AMOUNT(name, f) \
    NATIVE(jdouble, name, jlong at, jbyteArray key) \
    { TEXT(key); return muster_##f(AT(at), key_text); }
#define SET(type, name, f) NATIVE(void, name, jlong at, type value) { muster_##f(AT(at), value); }
#define SET_TEXT(name, f) \
    NATIVE(void, name, jlong at, jbyteArray value) { TEXT(value); muster_##f(AT(at), value_text); }
#define SET_AMOUNT(name, f) \
    NATIVE(void, name, jlong at, jbyteArray key, jdouble amount) \
    { TEXT(key); muster_##f(AT(at), key_text, amount); }
#define TRY(name, f) \
    NATIVE(jlong, name, jlong at, jlongArray failure) \
    { RETURN_OR_FAIL(muster_##f(AT(at), &error)); }
#define TRY_WITH(name, f) \
    NATIVE(jlong, name, jlong at, jlong with, jlongArray failure) \
    { RETURN_OR_FAIL(muster_##f(AT(at), AT(with), &error)); }
#define WAIT(name, f) \
    NATIVE(jlong, name, jlong at, jlong timeout, jlongArray failure) \
    { RETURN_OR_FAIL(muster_##f(AT(at), timeout, &error)); }

GET(jint, errorCode, error_code)
GET_TEXT(errorName, error_name)
GET_TEXT(errorMessage, error_message)
GET(jlong, errorNode, error_node)
TAKE_TEXT(errorJson, error_json)
DO(errorFree, error_free)

SET_TEXT(optionsSetJoin, options_set_join)
SET_TEXT(optionsSetRole, options_set_role)
SET_TEXT(optionsSetHead, options_set_head)
SET(jlong, optionsSetReconnectTimeout, options_set_reconnect_timeout)
SET(jlong, optionsSetQueueLimit, options_set_queue_limit)
SET(jboolean, optionsSetKeepLog, options_set_keep_log)
DO(optionsFree, options_free)

TRY(connect, connect)
DO(shutdown, shutdown)
DO(close, close)
GET(jlong, stale, stale)

SET_TEXT(setSelector, request_set_selector)
SET_TEXT(setNode, request_set_node)
SET_TEXT(setState, request_set_state)
SET_TEXT(setReason, request_set_reason)
SET_TEXT(setCursor, request_set_cursor)
SET_TEXT(setRole, request_set_role)
SET_TEXT(setMessage, request_set_message)
SET_TEXT(setLease, request_set_lease)
SET_TEXT(setResources, request_set_resources)
SET_TEXT(setSame, request_set_same)
SET_TEXT(setSpread, request_set_spread)
SET_TEXT(addPrefer, request_add_prefer)
SET_TEXT(addFallback, request_add_fallback)
SET(jboolean, setAll, request_set_all)
SET(jboolean, setMissing, request_set_missing)
SET(jboolean, setUnexpected, request_set_unexpected)
SET(jboolean, setSnapshot, request_set_snapshot)
SET(jboolean, setDeathsOnly, request_set_deaths_only)
SET(jboolean, setLeave, request_set_leave)
SET(jboolean, setSelf, request_set_self)
SET(jboolean, setVacant, request_set_vacant)
SET(jboolean, setWaiting, request_set_waiting)
SET(jboolean, setPack, request_set_pack)
SET(jboolean, setDryRun, request_set_dry_run)
SET(jboolean, setBlocking, request_set_blocking)
SET(jlong, setSince, request_set_since)
SET(jlong, setUntil, request_set_until)
SET(jlong, setCount, request_set_count)
SET(jlong, setGrace, request_set_grace)
SET(jlong, setDeadline, request_set_deadline)
SET(jlong, setWait, request_set_wait)
SET(jlong, setTtl, request_set_ttl)
SET(jlong, setHolderTimeout, request_set_holder_timeout)
SET(jlong, setTimeout, request_set_timeout)
SET_AMOUNT(setResource, request_set_resource)
DO(requestFree, request_free)

TRY_WITH(start, start)
TRY(callResult, call_result)
DO(callCancel, call_cancel)
DO(callFree, call_free)
ITEM(resultNode, result_node)
ITEM(resultLeaseInfo, result_lease_info)
GET_TEXT(resultText, result_text)
TAKE_TEXT(resultJson, result_json)
DO(resultFree, result_free)
WAIT(downloadWait, download_wait)
DO(downloadClose, download_close)

GET_TEXT(leaseInfoId, lease_info_id)
GET_TEXT(leaseInfoState, lease_info_state)
GET_TEXT(leaseInfoBy, lease_info_by)
GET_TEXT(leaseInfoSelector, lease_info_selector)
GET_TEXT(leaseInfoWaiting, lease_info_waiting)
GET(jlong, leaseInfoSince, lease_info_since)
GET(jlong, leaseInfoExpires, lease_info_expires)
GET(jlong, leaseInfoCount, lease_info_count)
GET(jboolean, leaseInfoDetached, lease_info_detached)
GET_AMOUNT(leaseInfoResource, lease_info_resource)
ITEM_TEXT(leaseInfoResourceName, lease_info_resource_name)
ITEM_TEXT(leaseInfoNodeId, lease_info_node_id)
ITEM_TEXT(leaseInfoNodeName, lease_info_node_name)
TAKE_TEXT(leaseInfoExplanation, lease_info_explanation)
TAKE_TEXT(leaseInfoJson, lease_info_json)

TRY_WITH(leaseOpen, lease_open)
WAIT(leaseNext, lease_next)
WAIT(leaseRelease, lease_release)
DO(leaseClose, lease_close)

TRY_WITH(watchOpen, watch_open)
WAIT(watchNext, watch_next)
TAKE_TEXT(watchCursor, watch_cursor)
DO(watchCancel, watch_cancel)
DO(watchClose, watch_close)
GET_TEXT(eventType, event_type)
GET_TEXT(eventCursor, event_cursor)
GET_TEXT(eventMessage, event_message)
GET_TEXT(eventWas, event_was)
GET(jlong, eventSeq, event_seq)
GET(jlong, eventTime, event_time)
GET(jlong, eventNode, event_node)
ITEM(eventSnapshot, event_snapshot)
DO(eventFree, event_free)

GET_TEXT(nodeId, node_id)
GET_TEXT(nodeName, node_name)
GET_TEXT(nodeAddress, node_address)
GET_TEXT(nodeVersion, node_version)
GET_TEXT(nodeState, node_state)
GET_TEXT(nodeDrainReason, node_drain_reason)
GET_TEXT(nodeDrainMessage, node_drain_message)
GET_TEXT(nodeDrainBy, node_drain_by)
GET_TEXT(nodeDeathReason, node_death_reason)
GET_TEXT(nodeDeathEvidence, node_death_evidence)
GET_TEXT(nodeDeathMessage, node_death_message)
GET(jlong, nodeJoined, node_joined)
GET(jlong, nodeLastSeen, node_last_seen)
GET(jlong, nodeLeases, node_leases)
GET(jlong, nodeIdle, node_idle)
GET(jlong, nodeDrainDeadline, node_drain_deadline)
GET(jlong, nodeDeathTime, node_death_time)
GET(jboolean, nodeDrainLeave, node_drain_leave)
GET(jboolean, nodeDeathExpected, node_death_expected)
ITEM_TEXT(nodeLabelKey, node_label_key)
ITEM_TEXT(nodeResourceName, node_resource_name)
GET_AMOUNT(nodeResource, node_resource)
GET_AMOUNT(nodeAvailable, node_available)
DO(nodeFree, node_free)

SET_TEXT(profileSetAddress, profile_set_address)
SET_AMOUNT(profileSetResource, profile_set_resource)
DO(profileFree, profile_free)
TRY_WITH(join, join)
TRY_WITH(memberUpdate, member_update)
WAIT(memberWait, member_wait)
GET(jlong, memberClient, member_client)
DO(memberClose, member_close)

/* clang-format on */

EXPORT(jlong Java_muster_Native_optionsNew(CONTEXT))
{
    return ADDRESS(muster_options_new());
}

EXPORT(jbyteArray Java_muster_Native_version(CONTEXT))
{
    return to_java(env, muster_version());
}

/* Of this file, which must be that of the jar. */
EXPORT(jstring Java_muster_Loader_version(CONTEXT))
{
    return (*env)->NewStringUTF(env, MUSTER_VERSION);
}

NATIVE(jlong, requestNew, jint operation)
{
    return ADDRESS(muster_request_new(operation));
}

NATIVE(jlong, profileNew, jbyteArray name)
{
    TEXT(name);
    return ADDRESS(muster_profile_new(name_text));
}

NATIVE(void, profileSetLabel, jlong at, jbyteArray key, jbyteArray value)
{
    TEXT(key);
    TEXT(value);
    muster_profile_set_label(AT(at), key_text, value_text);
}

NATIVE(jbyteArray, nodeLabel, jlong at, jbyteArray key)
{
    TEXT(key);
    return to_java(env, muster_node_label(AT(at), key_text));
}

NATIVE(jdouble, resultNumber, jlong at, jbyteArray part, jbyteArray name)
{
    TEXT(part);
    TEXT(name);
    return muster_result_number(AT(at), part_text, name_text);
}

static char *element(JNIEnv *env, jobjectArray array, jsize index)
{
    jbyteArray bytes = (*env)->GetObjectArrayElement(env, array, index);
    char *text = from_java(env, bytes);
    (*env)->DeleteLocalRef(env, bytes);
    return text;
}

NATIVE(jbyteArray, selectorOfMap, jobjectArray keys, jobjectArray values)
{
    jsize count = (*env)->GetArrayLength(env, keys);
    char **texts = allocate(2 * count, sizeof *texts);
    for (jsize i = 0; i < count; i++) {
        texts[i] = element(env, keys, i);
        texts[count + i] = element(env, values, i);
    }
    const char *const *given = (const char *const *)texts;
    char *selector = muster_selector_of_map(given, given + count, count);
    for (jsize i = 0; i < 2 * count; i++)
        free(texts[i]);
    free(texts);
    return give_to_java(env, selector);
}

NATIVE(jboolean, callWait, jlong at, jlong timeout)
{
    return muster_call_wait(AT(at), timeout);
}

NATIVE(jlong, downloadOpen, jlong at, jbyteArray path, jlongArray failure)
{
    TEXT(path);
    RETURN_OR_FAIL(muster_download_open(AT(at), path_text, &error));
}

NATIVE(jlong, memberLeave, jlong at, jbyteArray why, jbyteArray words, jlong timeout,
       jlongArray failure)
{
    TEXT(why);
    TEXT(words);
    RETURN_OR_FAIL(muster_member_leave_within(AT(at), why_text, words_text, timeout, &error));
}

NATIVE(jbyteArray, logNext, jlong at, jlongArray level)
{
    muster_level found = MUSTER_LOG_INFO;
    char *line = muster_log_next(AT(at), &found);
    store(env, level, found);
    return give_to_java(env, line);
}

/* A shutdown is news too. A signal may end the wait early, which does no harm. */
NATIVE(void, awaitNews, jlong at)
{
    poll(&(struct pollfd){muster_fd(AT(at)), POLLIN}, 1, -1);
    muster_fd_clear(AT(at));
}
