package muster;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;

/** The head's health and counts at one moment. */
public final class Status {
    private static final Cleaner CLEANER = Cleaner.create();

    private final long result;

    Status(long result) {
        this.result = result;
        CLEANER.register(this, () -> Native.resultFree(result));
    }

    /** A number of the JSON, such as "nodes" and "alive". True is 1, and what is absent is 0. */
    public double number(String part, String name) {
        try {
            return Native.resultNumber(result, Values.bytes(part), Values.bytes(name));
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** What {@code muster status --json} prints. */
    public String json() {
        try {
            return Values.text(Native.resultJson(result));
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    @Override
    public String toString() {
        return json();
    }
}
