package muster;

/** No head answered within the reconnect timeout. */
public final class UnreachableException extends MusterException {
    private static final long serialVersionUID = 1;

    UnreachableException(Failure failure) {
        super(failure);
    }
}
