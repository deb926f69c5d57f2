package muster;

/**
 * The calls of muster.h, as jni.c gives them. A long is a pointer, and a byte[] is UTF-8. A call
 * that fails returns 0 and puts its error in failure[0].
 */
final class Native {
    static {
        Loader.load();
    }

    private Native() {}

    static native int errorCode(long at);
    static native byte[] errorName(long at);
    static native byte[] errorMessage(long at);
    static native long errorNode(long at);
    static native byte[] errorJson(long at);
    static native void errorFree(long at);

    static native void optionsSetJoin(long at, byte[] value);
    static native void optionsSetRole(long at, byte[] value);
    static native void optionsSetHead(long at, byte[] value);
    static native void optionsSetReconnectTimeout(long at, long value);
    static native void optionsSetQueueLimit(long at, long value);
    static native void optionsSetKeepLog(long at, boolean value);
    static native void optionsFree(long at);

    static native long connect(long at, long[] failure);
    static native void shutdown(long at);
    static native void close(long at);
    static native long stale(long at);

    static native void setSelector(long at, byte[] value);
    static native void setNode(long at, byte[] value);
    static native void setState(long at, byte[] value);
    static native void setReason(long at, byte[] value);
    static native void setCursor(long at, byte[] value);
    static native void setRole(long at, byte[] value);
    static native void setMessage(long at, byte[] value);
    static native void setLease(long at, byte[] value);
    static native void setResources(long at, byte[] value);
    static native void setSame(long at, byte[] value);
    static native void setSpread(long at, byte[] value);
    static native void addPrefer(long at, byte[] value);
    static native void addFallback(long at, byte[] value);
    static native void setAll(long at, boolean value);
    static native void setMissing(long at, boolean value);
    static native void setUnexpected(long at, boolean value);
    static native void setSnapshot(long at, boolean value);
    static native void setDeathsOnly(long at, boolean value);
    static native void setLeave(long at, boolean value);
    static native void setSelf(long at, boolean value);
    static native void setVacant(long at, boolean value);
    static native void setWaiting(long at, boolean value);
    static native void setPack(long at, boolean value);
    static native void setDryRun(long at, boolean value);
    static native void setBlocking(long at, boolean value);
    static native void setSince(long at, long value);
    static native void setUntil(long at, long value);
    static native void setCount(long at, long value);
    static native void setGrace(long at, long value);
    static native void setDeadline(long at, long value);
    static native void setWait(long at, long value);
    static native void setTtl(long at, long value);
    static native void setHolderTimeout(long at, long value);
    static native void setTimeout(long at, long value);
    static native void setResource(long at, byte[] key, double amount);
    static native void requestFree(long at);

    static native long start(long at, long with, long[] failure);
    static native long callResult(long at, long[] failure);
    static native void callCancel(long at);
    static native void callFree(long at);
    static native long resultNode(long at, int index);
    static native long resultLeaseInfo(long at, int index);
    static native byte[] resultText(long at);
    static native byte[] resultJson(long at);
    static native void resultFree(long at);
    static native long downloadWait(long at, long timeout, long[] failure);
    static native void downloadClose(long at);

    static native byte[] leaseInfoId(long at);
    static native byte[] leaseInfoState(long at);
    static native byte[] leaseInfoBy(long at);
    static native byte[] leaseInfoSelector(long at);
    static native byte[] leaseInfoWaiting(long at);
    static native long leaseInfoSince(long at);
    static native long leaseInfoExpires(long at);
    static native long leaseInfoCount(long at);
    static native boolean leaseInfoDetached(long at);
    static native double leaseInfoResource(long at, byte[] key);
    static native byte[] leaseInfoResourceName(long at, int index);
    static native byte[] leaseInfoNodeId(long at, int index);
    static native byte[] leaseInfoNodeName(long at, int index);
    static native byte[] leaseInfoExplanation(long at);
    static native byte[] leaseInfoJson(long at);

    static native long leaseOpen(long at, long with, long[] failure);
    static native long leaseNext(long at, long timeout, long[] failure);
    static native long leaseRelease(long at, long timeout, long[] failure);
    static native void leaseClose(long at);

    static native long watchOpen(long at, long with, long[] failure);
    static native long watchNext(long at, long timeout, long[] failure);
    static native byte[] watchCursor(long at);
    static native void watchCancel(long at);
    static native void watchClose(long at);
    static native byte[] eventType(long at);
    static native byte[] eventCursor(long at);
    static native byte[] eventMessage(long at);
    static native byte[] eventWas(long at);
    static native long eventSeq(long at);
    static native long eventTime(long at);
    static native long eventNode(long at);
    static native long eventSnapshot(long at, int index);
    static native void eventFree(long at);

    static native byte[] nodeId(long at);
    static native byte[] nodeName(long at);
    static native byte[] nodeAddress(long at);
    static native byte[] nodeVersion(long at);
    static native byte[] nodeState(long at);
    static native byte[] nodeDrainReason(long at);
    static native byte[] nodeDrainMessage(long at);
    static native byte[] nodeDrainBy(long at);
    static native byte[] nodeDeathReason(long at);
    static native byte[] nodeDeathEvidence(long at);
    static native byte[] nodeDeathMessage(long at);
    static native long nodeJoined(long at);
    static native long nodeLastSeen(long at);
    static native long nodeLeases(long at);
    static native long nodeIdle(long at);
    static native long nodeDrainDeadline(long at);
    static native long nodeDeathTime(long at);
    static native boolean nodeDrainLeave(long at);
    static native boolean nodeDeathExpected(long at);
    static native byte[] nodeLabelKey(long at, int index);
    static native byte[] nodeResourceName(long at, int index);
    static native double nodeResource(long at, byte[] key);
    static native double nodeAvailable(long at, byte[] key);
    static native void nodeFree(long at);

    static native void profileSetAddress(long at, byte[] value);
    static native void profileSetResource(long at, byte[] key, double amount);
    static native void profileFree(long at);
    static native long join(long at, long with, long[] failure);
    static native long memberUpdate(long at, long with, long[] failure);
    static native long memberWait(long at, long timeout, long[] failure);
    static native long memberClient(long at);
    static native void memberClose(long at);

    static native long optionsNew();
    static native long requestNew(int operation);
    static native long profileNew(byte[] name);
    static native void profileSetLabel(long at, byte[] key, byte[] value);
    static native byte[] nodeLabel(long at, byte[] key);
    static native double resultNumber(long at, byte[] part, byte[] name);
    static native byte[] selectorOfMap(byte[][] keys, byte[][] values);
    static native boolean callWait(long at, long timeout);
    static native long downloadOpen(long at, byte[] path, long[] failure);
    static native long memberLeave(long at, byte[] why, byte[] words, long timeout, long[] failure);
    static native byte[] logNext(long at, long[] level);
    static native void awaitNews(long at);
    static native byte[] version();
}
