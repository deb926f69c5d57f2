package muster;

import java.nio.file.Path;
import java.time.Duration;
import java.util.function.LongFunction;

/** How to reach the head. Each method changes this object and returns it. */
public final class Options {
    private final Settings settings = new Settings();
    boolean closeAtExit = true;

    /** The defaults. */
    public Options() {
        settings.flag(this, Native::optionsSetKeepLog, true);
    }

    /** The join file. By default $MUSTER_JOIN, or one in /etc/muster or the head's state folder. */
    public Options join(Path file) {
        return settings.text(this, Native::optionsSetJoin, file.toString());
    }

    /** The role to look for when no join file is named. */
    public Options role(String role) {
        return settings.text(this, Native::optionsSetRole, role);
    }

    /** "HOST:PORT[,...]", in place of the join file's addresses. */
    public Options head(String addresses) {
        return settings.text(this, Native::optionsSetHead, addresses);
    }

    /** How long to wait for a head that is away. 60 s by default. */
    public Options reconnectTimeout(Duration timeout) {
        return settings.duration(this, Native::optionsSetReconnectTimeout, timeout);
    }

    /** How many bytes of requests may be waiting for their answers. 16 MiB by default. */
    public Options queueLimit(long bytes) {
        if (bytes < 0) {
            throw Failure.invalid("the queue limit is " + bytes + " bytes, and must be 0 or more");
        }
        return settings.number(this, Native::optionsSetQueueLimit, bytes);
    }

    /**
     * Whether a shutdown hook closes it, as by default. Hooks run all at once, so turn this off if
     * one of your own uses it.
     */
    public Options closeAtExit(boolean close) {
        closeAtExit = close;
        return this;
    }

    <T> T lend(LongFunction<T> action) {
        return settings.lend(Native.optionsNew(), Native::optionsFree, action);
    }
}
