package muster;

/** The head said no, as to a wrong secret or too low a role. */
public final class RefusedException extends MusterException {
    private static final long serialVersionUID = 1;

    RefusedException(Failure failure) {
        super(failure);
    }
}
