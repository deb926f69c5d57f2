package muster;

import java.util.List;

/** The living nodes whose drains were lifted, and the names that are away. */
public record Undrained(List<Node> nodes, List<String> away) {
    static Undrained read(long result) {
        String away = Values.text(Native.resultText(result));
        return new Undrained(Node.readAll(result), away.lines().toList());
    }
}
