package muster;

import java.util.function.LongFunction;

/** The values of muster_operation. */
enum Operation {
    STATUS(1), NODES(2), NODE(3), DEATHS(4), EVENTS(5), WATCH(6), WAIT(7), ROTATE(8),
    DRAIN(10), UNDRAIN(11), FORGET(12), PLACE(13), LEASES(14), RELEASE(15);

    private final int number;

    Operation(int number) {
        this.number = number;
    }

    <T> T lend(Settings settings, LongFunction<T> action) {
        return settings.lend(Native.requestNew(number), Native::requestFree, action);
    }
}
