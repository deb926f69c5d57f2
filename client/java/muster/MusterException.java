package muster;

import java.util.Optional;

/** Any error of Muster's. Its message gives the cause and, where there is one, the remedy. */
public class MusterException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final String code;
    private final String json;

    MusterException(Failure failure) {
        super(failure.message());
        code = failure.code();
        json = failure.json();
    }

    /** As the command line spells it, such as "not-found". */
    public String code() {
        return code;
    }

    /** The error in full, with a placement's explanation; empty if it arose in Java. */
    public Optional<String> json() {
        return Optional.ofNullable(json);
    }
}
