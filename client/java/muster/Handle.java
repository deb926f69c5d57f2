package muster;

import java.time.Duration;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/** A C object that any thread may use or close. It is freed once, when no thread is using it. */
final class Handle {
    /** An interrupt cannot reach a thread in C, so it comes out this often, in milliseconds. */
    private static final long SLICE = 50;

    /** A wait of at most so many milliseconds, which gives null if nothing came. */
    interface Step<T> {
        T take(long pointer, long timeout);
    }

    interface Farewell {
        void say() throws InterruptedException;
    }

    private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();
    private final String what;
    private final LongConsumer wake;
    private final LongConsumer free;
    private long pointer;

    /** {@code wake} gets other threads out of their waits. */
    Handle(String what, long pointer, LongConsumer wake, LongConsumer free) {
        this.what = what;
        this.pointer = pointer;
        this.wake = wake;
        this.free = free;
    }

    <T> T use(LongFunction<T> action) {
        lock.readLock().lock();
        try {
            if (pointer == 0) {
                throw Failure.cancelled("the " + what + " is closed");
            }
            return action.apply(pointer);
        } finally {
            lock.readLock().unlock();
        }
    }

    void ifOpen(LongConsumer action) {
        lock.readLock().lock();
        try {
            if (pointer != 0) {
                action.accept(pointer);
            }
        } finally {
            lock.readLock().unlock();
        }
    }

    <T> T look(Step<T> step) {
        return use(at -> step.take(at, 0));
    }

    /** Takes steps until one gives something; null once the timeout has run out. */
    <T> T await(Duration timeout, Step<T> step) throws InterruptedException {
        long limit = Values.millis(timeout);
        long start = System.nanoTime();
        long left = limit;
        do {
            checkInterrupt();
            long slice = Math.min(left, SLICE);
            T value = use(at -> step.take(at, slice));
            if (value != null) {
                return value;
            }
            left = limit - (System.nanoTime() - start) / 1_000_000;
        } while (left > 0);
        return null;
    }

    static void checkInterrupt() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException("interrupted in a call to Muster");
        }
    }

    /**
     * For close(), which throws nothing. A thread that was interrupted before still says its
     * farewell, since that is how a worker is told to stop; a new interrupt ends the wait.
     */
    static void tidy(Farewell farewell) {
        boolean interrupted = Thread.interrupted();
        try {
            farewell.say();
        } catch (InterruptedException again) {
            interrupted = true;
        } catch (MusterException unheard) {
            // The head finds out by its own timeouts.
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    void close() {
        ifOpen(wake);
        lock.writeLock().lock();
        try {
            if (pointer != 0) {
                free.accept(pointer);
            }
            pointer = 0;
        } finally {
            lock.writeLock().unlock();
        }
    }
}
