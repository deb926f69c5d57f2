package muster;

import java.time.Duration;
import java.util.List;

/** Where work should go. Each setter changes this object and returns it. */
public final class Placement {
    private final Settings settings = new Settings();

    /** The nodes must match the selector. An empty one matches all. */
    public Placement(String selector) {
        settings.text(this, Native::setSelector, selector);
    }

    /** Ranks the candidates. An earlier one outweighs all later. */
    public Placement prefer(String selector) {
        return settings.text(this, Native::addPrefer, selector);
    }

    /** Tried in order, each in place of the selector, if that gives too few nodes. */
    public Placement fallback(String selector) {
        return settings.text(this, Native::addFallback, selector);
    }

    /** What to take on each node, rounded to thousandths. */
    public Placement resource(String name, double amount) {
        return settings.text(this, (at, key) -> Native.setResource(at, key, amount), name);
    }

    /** The same as text, which is exact: "cpu=8,gpu=0.5,memory=64Gi". */
    public Placement resources(String resources) {
        return settings.text(this, Native::setResources, resources);
    }

    public Placement count(int nodes) {
        return settings.number(this, Native::setCount, nodes);
    }

    /** Keeps the nodes within one value of this label. */
    public Placement same(String key) {
        return settings.text(this, Native::setSame, key);
    }

    /** Balances the nodes over the values of this label. */
    public Placement spread(String key) {
        return settings.text(this, Native::setSpread, key);
    }

    /** Ties go to the fullest node, not the emptiest. */
    public Placement pack(boolean pack) {
        return settings.flag(this, Native::setPack, pack);
    }

    /** How long to wait in the head's queue before NoMatchException. By default not at all. */
    public Placement waitUpTo(Duration wait) {
        return settings.duration(this, Native::setWait, wait);
    }

    /** The lease ends this long after it is granted. */
    public Placement ttl(Duration ttl) {
        return settings.duration(this, Native::setTtl, ttl);
    }

    /** A held lease ends when the head has not heard from its client for so long: 60 s. */
    public Placement holderTimeout(Duration timeout) {
        return settings.duration(this, Native::setHolderTimeout, timeout);
    }

    /** A request for a lease that outlives the client, until its TTL or a release. */
    public Request<Grant> detached() {
        return new Request<>(Operation.PLACE, settings.copy(), Grant::read);
    }

    /** A request for the nodes that it would get now, which takes nothing. */
    public Request<List<Node>> dryRun() {
        return new Request<>(Operation.PLACE, settings.copy(), Node::readAll)
            .with(Native::setDryRun);
    }
}
