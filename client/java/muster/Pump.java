package muster;

import java.lang.System.Logger.Level;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.function.Supplier;

/**
 * A client's one Java thread. It waits on muster_fd(), passes the kept log on, and finishes
 * futures, so that the library's own threads never enter the JVM.
 */
final class Pump {
    private static final System.Logger LOG = System.getLogger("muster");
    private static final Level[] LEVELS = {Level.ERROR, Level.WARNING, Level.INFO};
    /** Runs what depends on a future. That may block, so it is not the pump or the common pool. */
    private static final Executor CALLBACKS = new ForkJoinPool();

    private final Handle client;
    /** Each future, with what looks for its outcome. */
    private final Map<CompletableFuture<?>, Runnable> pending = new ConcurrentHashMap<>();
    private volatile boolean shut;

    Pump(Handle client) {
        this.client = client;
    }

    void start() {
        Thread thread = new Thread(this::run, "muster-client");
        thread.setDaemon(true);
        thread.start();
    }

    /** A future of what {@code look} throws or supplies. Until then it gives null. */
    <T> CompletableFuture<T> add(Supplier<Supplier<T>> look) {
        CompletableFuture<T> future = new CompletableFuture<>();
        Runnable check = () -> check(future, look);
        pending.put(future, check);
        future.whenComplete((value, error) -> pending.remove(future));
        // Its news may have come before it was listed.
        check.run();
        return future;
    }

    private <T> void check(CompletableFuture<T> future, Supplier<Supplier<T>> look) {
        synchronized (look) {
            if (!pending.containsKey(future)) {
                return;
            }
            try {
                Supplier<T> value = look.get();
                if (value == null) {
                    return;
                }
                CALLBACKS.execute(() -> future.complete(value.get()));
            } catch (RuntimeException error) {
                CALLBACKS.execute(() -> future.completeExceptionally(error));
            }
            pending.remove(future);
        }
    }

    void checkAll() {
        pending.values().forEach(Runnable::run);
    }

    /** Ends when the client is closed. {@code shut} is set before the news of that is sent. */
    private void run() {
        while (!shut) {
            client.ifOpen(Native::awaitNews);
            checkAll();
            passLogOn();
        }
    }

    void stop() {
        shut = true;
    }

    void passLogOn() {
        long[] level = {0};
        byte[][] line = {null};
        do {
            line[0] = null;
            client.ifOpen(at -> line[0] = Native.logNext(at, level));
            if (line[0] != null) {
                log(LEVELS[(int) Math.min(level[0], LEVELS.length - 1)], Values.text(line[0]));
            }
        } while (line[0] != null);
    }

    /** A handler that throws must not take every later future with it. */
    private static void log(Level level, String line) {
        try {
            LOG.log(level, line);
        } catch (RuntimeException error) {
            Thread self = Thread.currentThread();
            self.getUncaughtExceptionHandler().uncaughtException(self, error);
        }
    }
}
