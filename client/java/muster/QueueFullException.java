package muster;

/** Too many bytes of requests are waiting for the head. */
public final class QueueFullException extends MusterException {
    private static final long serialVersionUID = 1;

    QueueFullException(Failure failure) {
        super(failure);
    }
}
