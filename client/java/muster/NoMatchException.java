package muster;

/** No placement. The message says which term or resource removed which nodes. */
public class NoMatchException extends MusterException {
    private static final long serialVersionUID = 1;

    NoMatchException(Failure failure) {
        super(failure);
    }
}
