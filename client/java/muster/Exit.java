package muster;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Closes what is open when the JVM exits, so that an orderly end is not taken for a crash. */
final class Exit {
    static final Set<Client> OPEN = ConcurrentHashMap.newKeySet();

    static {
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(Exit::closeAll, "muster-exit"));
        } catch (IllegalStateException alreadyExiting) {
            // A client that a shutdown hook opens is that hook's to close.
        }
    }

    private Exit() {}

    /** All at once, since each may wait for a head that is away. */
    private static void closeAll() {
        List<Thread> threads = OPEN.stream().map(client -> new Thread(client::close)).toList();
        threads.forEach(Thread::start);
        try {
            for (Thread thread : threads) {
                thread.join();
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
