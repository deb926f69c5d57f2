package muster;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/** Calls to C's setters, kept until they are needed, so that a builder has nothing to close. */
final class Settings {
    interface Text {
        void set(long pointer, byte[] value);
    }

    interface Number {
        void set(long pointer, long value);
    }

    interface Flag {
        void set(long pointer, boolean value);
    }

    private final List<LongConsumer> calls = new ArrayList<>();

    Settings copy() {
        Settings copy = new Settings();
        copy.calls.addAll(calls);
        return copy;
    }

    /** Returns {@code owner}, as the others do, for chaining. */
    <S> S add(S owner, LongConsumer call) {
        calls.add(call);
        return owner;
    }

    <S> S text(S owner, Text setter, String value) {
        byte[] bytes = Values.bytes(value);
        return add(owner, at -> setter.set(at, bytes));
    }

    <S> S number(S owner, Number setter, long value) {
        return add(owner, at -> setter.set(at, value));
    }

    <S> S duration(S owner, Number setter, Duration value) {
        return number(owner, setter, Values.millis(value));
    }

    <S> S flag(S owner, Flag setter, boolean value) {
        return add(owner, at -> setter.set(at, value));
    }

    /** Sets up a new object, lends it to {@code action}, and frees it. */
    <T> T lend(long pointer, LongConsumer free, LongFunction<T> action) {
        return Values.take(pointer, free, at -> {
            calls.forEach(call -> call.accept(at));
            return action.apply(at);
        });
    }
}
