import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import muster.*;

/** What the programs of test_java.py share. */
class Check {
    static final Duration PATIENCE = Duration.ofSeconds(60);
    static final Duration BRIEF = Duration.ofMillis(100);
    private static final BufferedReader IN = new BufferedReader(new InputStreamReader(System.in));

    interface Action {
        void run() throws Exception;
    }

    /** A call on a thread of its own. */
    record Aside<T>(Thread thread, Future<T> outcome) {
        T get() throws Exception {
            return result(outcome);
        }
    }

    static void equal(Object expected, Object actual) {
        if (!Objects.equals(expected, actual)) {
            throw new AssertionError("expected " + expected + ", not " + actual);
        }
    }

    static void contains(String part, String text) {
        if (!text.contains(part)) {
            throw new AssertionError("no " + part + " in " + text);
        }
    }

    static <E extends Exception> E fails(Class<E> type, Action action) {
        try {
            action.run();
        } catch (Exception error) {
            if (type.isInstance(error)) {
                return type.cast(error);
            }
            throw new AssertionError("expected " + type, error);
        }
        throw new AssertionError("expected " + type + ", and nothing was thrown");
    }

    static <T> T result(Future<T> future) throws Exception {
        try {
            return future.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
        } catch (ExecutionException error) {
            throw error.getCause() instanceof Exception cause ? cause : error;
        }
    }

    static void until(Callable<Boolean> condition) throws Exception {
        long start = System.nanoTime();
        while (!condition.call()) {
            if (System.nanoTime() - start > PATIENCE.toNanos()) {
                throw new AssertionError("the condition never held");
            }
            Thread.sleep(10);
        }
    }

    static <T> Aside<T> aside(Callable<T> call) {
        FutureTask<T> task = new FutureTask<>(call);
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return new Aside<>(thread, task);
    }

    /** The same, once the call is waiting in the library. */
    static <T> Aside<T> blocked(Callable<T> call) throws Exception {
        Aside<T> aside = aside(call);
        until(() -> Arrays.stream(aside.thread().getStackTrace()).anyMatch(frame ->
            frame.getClassName().equals("muster.Handle") && frame.getMethodName().equals("await")));
        return aside;
    }

    static Event nextOf(Watch watch, String type) throws InterruptedException {
        Event event;
        do {
            event = watch.next(PATIENCE).orElseThrow();
        } while (!event.type().equals(type));
        return event;
    }

    /** Has the test do something, and waits until it has. */
    static void ask(String what) throws IOException {
        System.out.println(what);
        equal("done", IN.readLine());
    }
}
