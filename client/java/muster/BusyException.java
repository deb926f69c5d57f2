package muster;

/** No placement until other leases end. */
public final class BusyException extends NoMatchException {
    private static final long serialVersionUID = 1;

    BusyException(Failure failure) {
        super(failure);
    }
}
