package muster;

/** The client, member, lease or watch was closed, before the call or during it. */
public final class CancelledException extends MusterException {
    private static final long serialVersionUID = 1;

    CancelledException(Failure failure) {
        super(failure);
    }
}
