package muster;

/** A timeout that the caller gave ran out. */
public final class TimedOutException extends MusterException {
    private static final long serialVersionUID = 1;

    TimedOutException(Failure failure) {
        super(failure);
    }
}
