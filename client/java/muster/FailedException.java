package muster;

/** The system failed, as with a full disk. */
public final class FailedException extends MusterException {
    private static final long serialVersionUID = 1;

    FailedException(Failure failure) {
        super(failure);
    }
}
