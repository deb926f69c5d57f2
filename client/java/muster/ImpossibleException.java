package muster;

/** No placement, even if every lease ended. */
public final class ImpossibleException extends NoMatchException {
    private static final long serialVersionUID = 1;

    ImpossibleException(Failure failure) {
        super(failure);
    }
}
