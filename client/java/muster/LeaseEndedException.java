package muster;

/** The lease was released elsewhere or ran out, or its holder was away too long. */
public final class LeaseEndedException extends MusterException {
    private static final long serialVersionUID = 1;

    LeaseEndedException(Failure failure) {
        super(failure);
    }
}
