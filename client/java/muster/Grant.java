package muster;

import java.util.List;

/** A lease that was granted, and its nodes. */
public record Grant(LeaseInfo lease, List<Node> nodes) {
    static Grant read(long result) {
        return new Grant(LeaseInfo.readAll(result).get(0), Node.readAll(result));
    }
}
