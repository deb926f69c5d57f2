package muster;

/** There is no such node or lease. */
public final class NotFoundException extends MusterException {
    private static final long serialVersionUID = 1;

    NotFoundException(Failure failure) {
        super(failure);
    }
}
