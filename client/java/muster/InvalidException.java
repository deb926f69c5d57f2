package muster;

/** A bad argument or file. */
public final class InvalidException extends MusterException {
    private static final long serialVersionUID = 1;

    InvalidException(Failure failure) {
        super(failure);
    }
}
