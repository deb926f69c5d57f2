package muster;

import static muster.Values.text;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A lease, or a request for one, as it is listed.
 *
 * @param state "held" or "waiting"
 * @param by USER@HOST, on the word of whoever asked
 * @param waiting "impossible" or "busy", while it waits
 * @param json all of it, with the rest of what was asked for
 */
public record LeaseInfo(String id, String state, String by, Instant since,
                        Optional<Instant> expires, boolean detached, String selector, long count,
                        Map<String, Double> resources, List<String> nodeIds, List<String> nodeNames,
                        Optional<String> waiting, Optional<String> explanation, String json) {
    static LeaseInfo read(long at) {
        return new LeaseInfo(
            text(Native.leaseInfoId(at)), text(Native.leaseInfoState(at)),
            text(Native.leaseInfoBy(at)), Instant.ofEpochMilli(Native.leaseInfoSince(at)),
            Values.timeIfAny(Native.leaseInfoExpires(at)), Native.leaseInfoDetached(at),
            text(Native.leaseInfoSelector(at)), Native.leaseInfoCount(at),
            Values.map(i -> Native.leaseInfoResourceName(at, i),
                       name -> Native.leaseInfoResource(at, name)),
            Values.texts(i -> Native.leaseInfoNodeId(at, i)),
            Values.texts(i -> Native.leaseInfoNodeName(at, i)),
            Values.textIfAny(Native.leaseInfoWaiting(at)),
            Values.textIfAny(Native.leaseInfoExplanation(at)), text(Native.leaseInfoJson(at)));
    }

    static List<LeaseInfo> readAll(long result) {
        return Values.list(i -> Native.resultLeaseInfo(result, i), LeaseInfo::read);
    }
}
