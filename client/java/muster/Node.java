package muster;

import static muster.Values.text;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One life of a machine, as it stood at one moment.
 *
 * @param state "alive", "suspect" or "dead"
 * @param available what no lease has taken of each resource
 * @param idle for how long it has had no lease; zero in an event
 */
public record Node(String id, String name, String address, String version, String state,
                   Instant joined, Instant lastSeen, Map<String, String> labels,
                   Map<String, Double> resources, Map<String, Double> available, long leases,
                   Duration idle, Optional<Drain> drain, Optional<Death> death) {
    /** Why a node takes no new work. */
    public record Drain(String reason, String message, String by, Optional<Instant> deadline,
                        boolean leave) {}

    /** Why a node died, and how that is known. */
    public record Death(String reason, boolean expected, String evidence, String message,
                        Instant time) {}

    static Node read(long at) {
        return new Node(
            text(Native.nodeId(at)), text(Native.nodeName(at)), text(Native.nodeAddress(at)),
            text(Native.nodeVersion(at)), text(Native.nodeState(at)),
            Instant.ofEpochMilli(Native.nodeJoined(at)),
            Instant.ofEpochMilli(Native.nodeLastSeen(at)),
            Values.map(i -> Native.nodeLabelKey(at, i), key -> text(Native.nodeLabel(at, key))),
            Values.map(i -> Native.nodeResourceName(at, i), key -> Native.nodeResource(at, key)),
            Values.map(i -> Native.nodeResourceName(at, i), key -> Native.nodeAvailable(at, key)),
            Native.nodeLeases(at), Duration.ofMillis(Native.nodeIdle(at)), drain(at), death(at));
    }

    private static Optional<Drain> drain(long at) {
        return Values.textIfAny(Native.nodeDrainReason(at)).map(reason -> new Drain(
            reason, text(Native.nodeDrainMessage(at)), text(Native.nodeDrainBy(at)),
            Values.timeIfAny(Native.nodeDrainDeadline(at)), Native.nodeDrainLeave(at)));
    }

    private static Optional<Death> death(long at) {
        return Values.textIfAny(Native.nodeDeathReason(at)).map(reason -> new Death(
            reason, Native.nodeDeathExpected(at), text(Native.nodeDeathEvidence(at)),
            text(Native.nodeDeathMessage(at)), Instant.ofEpochMilli(Native.nodeDeathTime(at))));
    }

    static Optional<Node> readIfAny(long at) {
        return at == 0 ? Optional.empty() : Optional.of(read(at));
    }

    static List<Node> readAll(long result) {
        return Values.list(i -> Native.resultNode(result, i), Node::read);
    }
}
