package muster;

import static muster.Values.text;

import java.util.function.ToLongFunction;

/** An error on its way to becoming an exception. */
record Failure(String code, String message, String json, Node node) {
    private static final int MUSTER_TIMED_OUT = 4;

    static MusterException invalid(String message) {
        return new Failure("invalid", message, null, null).exception();
    }

    static MusterException cancelled(String message) {
        return new Failure("cancelled", message, null, null).exception();
    }

    /** What a native call returns, unless it fails. */
    static long check(ToLongFunction<long[]> call) {
        long[] failure = {0};
        long value = call.applyAsLong(failure);
        if (failure[0] != 0) {
            throw take(failure[0]).exception();
        }
        return value;
    }

    /** The same, but null if it timed out. */
    static Long poll(ToLongFunction<long[]> call) {
        long[] failure = {0};
        long value = call.applyAsLong(failure);
        if (failure[0] == 0) {
            return value;
        }
        if (Native.errorCode(failure[0]) != MUSTER_TIMED_OUT) {
            throw take(failure[0]).exception();
        }
        Native.errorFree(failure[0]);
        return null;
    }

    private static Failure take(long error) {
        return Values.take(error, Native::errorFree, at -> new Failure(
            text(Native.errorName(at)), text(Native.errorMessage(at)), text(Native.errorJson(at)),
            Node.readIfAny(Native.errorNode(at)).orElse(null)));
    }

    private MusterException exception() {
        return switch (code) {
            case "failed" -> new FailedException(this);
            case "invalid" -> new InvalidException(this);
            case "unreachable" -> new UnreachableException(this);
            case "timed-out" -> new TimedOutException(this);
            case "queue-full" -> new QueueFullException(this);
            case "refused" -> new RefusedException(this);
            case "not-found" -> new NotFoundException(this);
            case "no-match" -> new NoMatchException(this);
            case "impossible" -> new ImpossibleException(this);
            case "busy" -> new BusyException(this);
            case "node-died" -> new NodeDiedException(this);
            case "cancelled" -> new CancelledException(this);
            case "lease-ended" -> new LeaseEndedException(this);
            default -> new MusterException(this);
        };
    }
}
