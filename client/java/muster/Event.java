package muster;

import static muster.Values.text;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Something that happened.
 *
 * @param type "joined", "suspect", "died" and so on
 * @param seq strictly increasing; 0 for "ready" and "reset"
 * @param time the epoch for "ready", which is no part of the history
 * @param node as it stood after the change
 * @param was the reason that an "amended" event replaces
 * @param snapshot the nodes of a "reset"
 */
public record Event(String type, long seq, Instant time, String cursor, String message,
                    Optional<Node> node, Optional<String> was, List<Node> snapshot) {
    static Event read(long at) {
        return new Event(
            text(Native.eventType(at)), Native.eventSeq(at),
            Instant.ofEpochMilli(Native.eventTime(at)), text(Native.eventCursor(at)),
            text(Native.eventMessage(at)), Node.readIfAny(Native.eventNode(at)),
            Values.textIfAny(Native.eventWas(at)),
            Values.list(i -> Native.eventSnapshot(at, i), Node::read));
    }
}
