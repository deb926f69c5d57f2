package muster;

import java.util.List;

/** A node, the other lives of its name, newest first, and its leases. */
public record NodeDetails(Node node, List<Node> otherLives, List<LeaseInfo> leases) {
    static NodeDetails read(long result) {
        List<Node> lives = Node.readAll(result);
        List<Node> others = lives.subList(1, lives.size());
        return new NodeDetails(lives.get(0), others, LeaseInfo.readAll(result));
    }
}
