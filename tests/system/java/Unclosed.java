import muster.*;

/** Joins under the name given, takes a lease on the node "other", and closes nothing. */
final class Unclosed extends Check {
    public static void main(String[] arguments) throws Exception {
        String name = arguments[0];
        Options options = new Options().closeAtExit(!name.equals("own-hook"));
        Member member = Muster.join(new Profile(name), options);
        member.client().place("muster/name=other");
        blocked(() -> member.client().run(Request.waitFor("never", 1)));
        if (name.equals("own-hook")) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                try (member) {
                    member.leave("preempted", "from a hook");
                } catch (InterruptedException error) {
                    throw new AssertionError(error);
                }
            }));
        }
        System.gc();
        ask("wait");
    }
}
