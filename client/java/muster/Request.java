package muster;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.LongFunction;
import java.util.function.Supplier;

/**
 * Something to ask of the head, for {@link Client#run} or {@link Client#submit}. It may be sent
 * many times. Each setter changes the request and returns it.
 *
 * @param <T> the answer
 */
public class Request<T> {
    final Settings settings;
    private final Operation operation;
    private final LongFunction<T> read;

    Request(Operation operation, Settings settings, LongFunction<T> read) {
        this.operation = operation;
        this.settings = settings;
        this.read = read;
    }

    Request(Operation operation, LongFunction<T> read) {
        this(operation, new Settings(), read);
    }

    /** The head's health and counts. */
    public static Request<Status> status() {
        return new Request<>(Operation.STATUS, Status::new);
    }

    /** The alive and suspect nodes, by name. */
    public static Nodes nodes() {
        return new Nodes();
    }

    /** By name, which means its newest life; or by id, or at least four digits of its start. */
    public static Request<NodeDetails> node(String nameOrId) {
        return new Request<>(Operation.NODE, NodeDetails::read).with(Native::setNode, nameOrId);
    }

    /** Dead lives, newest first. */
    public static Deaths deaths() {
        return new Deaths();
    }

    /** The alive nodes that match, once there are that many. */
    public static Request<List<Node>> waitFor(String selector, int count) {
        Request<List<Node>> request = waiting(selector);
        return request.settings.number(request, Native::setCount, count);
    }

    /** Answered once no draining node that matches has a lease. */
    public static Request<List<Node>> waitUntilVacant(String selector) {
        return waiting(selector).with(Native::setVacant);
    }

    private static Request<List<Node>> waiting(String selector) {
        return new Request<>(Operation.WAIT, Node::readAll).with(Native::setSelector, selector);
    }

    /** Drains living nodes, and gives them. */
    public static Drain drain(Target target) {
        return target.aim(new Drain());
    }

    /** Lifts drains. */
    public static Undrain undrain(Target target) {
        return target.aim(new Undrain());
    }

    /** A dead machine is no longer missing or drained. */
    public static Request<Void> forget(String name) {
        return new Request<Void>(Operation.FORGET, at -> null).with(Native::setNode, name);
    }

    /** Held leases, and then the requests that wait. */
    public static Request<List<LeaseInfo>> leases() {
        return new Request<>(Operation.LEASES, LeaseInfo::readAll);
    }

    /** Only the requests that wait. */
    public static Request<List<LeaseInfo>> waitingLeases() {
        return leases().with(Native::setWaiting);
    }

    /** Ends a lease or a waiting request, by id or at least four digits of its start. */
    public static Request<Void> release(String id) {
        return new Request<Void>(Operation.RELEASE, at -> null).with(Native::setLease, id);
    }

    /** A new secret for the role. The answer is the text of the new join file. */
    public static Rotate rotate(String role) {
        Rotate request = new Rotate();
        return request.settings.text(request, Native::setRole, role);
    }

    /** See {@link Request#nodes}. */
    public static final class Nodes extends Request<List<Node>> {
        private Nodes() {
            super(Operation.NODES, Node::readAll);
        }

        public Nodes selector(String selector) {
            return settings.text(this, Native::setSelector, selector);
        }

        public Nodes state(String state) {
            return settings.text(this, Native::setState, state);
        }

        /** Dead lives too. */
        public Nodes all(boolean all) {
            return settings.flag(this, Native::setAll, all);
        }

        /** Only machines that died and have not come back, preempted and idle aside. */
        public Nodes missing(boolean missing) {
            return settings.flag(this, Native::setMissing, missing);
        }
    }

    /** See {@link Request#deaths}. */
    public static final class Deaths extends Request<List<Node>> {
        private Deaths() {
            super(Operation.DEATHS, Node::readAll);
        }

        public Deaths selector(String selector) {
            return settings.text(this, Native::setSelector, selector);
        }

        public Deaths since(Instant time) {
            return settings.number(this, Native::setSince, Values.millis(time));
        }

        public Deaths reason(String reason) {
            return settings.text(this, Native::setReason, reason);
        }

        public Deaths unexpected(boolean only) {
            return settings.flag(this, Native::setUnexpected, only);
        }

        public Deaths limit(int count) {
            return settings.number(this, Native::setCount, count);
        }
    }

    /** See {@link Request#drain}. */
    public static final class Drain extends Request<List<Node>> {
        private Drain() {
            super(Operation.DRAIN, Node::readAll);
        }

        /** "maintenance", the default, "preempted" or "idle". An idle drain may be refused. */
        public Drain reason(String reason) {
            return settings.text(this, Native::setReason, reason);
        }

        public Drain message(String message) {
            return settings.text(this, Native::setMessage, message);
        }

        /** The node's agent leaves this long from now. */
        public Drain deadline(Duration fromNow) {
            return settings.duration(this, Native::setDeadline, fromNow);
        }

        /** The node's agent leaves once its hook has succeeded and no lease is left. */
        public Drain leave(boolean leave) {
            return settings.flag(this, Native::setLeave, leave);
        }
    }

    /** See {@link Request#undrain}. */
    public static final class Undrain extends Request<Undrained> {
        private Undrain() {
            super(Operation.UNDRAIN, Undrained::read);
        }

        /** Lifts only a drain of this reason. */
        public Undrain reason(String reason) {
            return settings.text(this, Native::setReason, reason);
        }

        public Undrain message(String message) {
            return settings.text(this, Native::setMessage, message);
        }
    }

    /** See {@link Request#rotate}. */
    public static final class Rotate extends Request<String> {
        private Rotate() {
            super(Operation.ROTATE, at -> Values.text(Native.resultText(at)));
        }

        /** For how long the old secret still works. */
        public Rotate grace(Duration grace) {
            return settings.duration(this, Native::setGrace, grace);
        }
    }

    Request<T> with(Settings.Text setter, String value) {
        return settings.text(this, setter, value);
    }

    Request<T> with(Settings.Flag setter) {
        return settings.flag(this, setter, true);
    }

    <R> R lend(LongFunction<R> action) {
        return operation.lend(settings, action);
    }

    /** Null if the call has not finished within the timeout. The answer itself may be null too. */
    Supplier<T> answer(long call, long timeout) {
        if (!Native.callWait(call, timeout)) {
            return null;
        }
        long result = Failure.check(failure -> Native.callResult(call, failure));
        // A status keeps its result, to look numbers up in.
        T value = operation == Operation.STATUS
            ? read.apply(result) : Values.take(result, Native::resultFree, read);
        return () -> value;
    }
}
