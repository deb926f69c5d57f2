package muster;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.URISyntaxException;
import java.nio.file.FileSystemNotFoundException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.List;

/** Finds the JNI library and libmuster, wherever the installation was put or moved. */
final class Loader {
    private static final String PROPERTY = "muster.libdir";
    private static final String JNI = "jni/libmuster-jni.so";

    private Loader() {}

    private static native String version();

    static void load() {
        List<String> built = built();
        String version = built.get(0);
        String named = System.getProperty(PROPERTY);
        Path folder =
            named != null ? Path.of(named).toAbsolutePath() : fromJar(built.get(1), built.get(2));
        try {
            if (named != null || (folder != null && Files.exists(folder.resolve(JNI)))) {
                loadFrom(folder);
            } else {
                System.loadLibrary("muster-jni");
            }
        } catch (UnsatisfiedLinkError cause) {
            throw new UnsatisfiedLinkError("Muster needs " + JNI + " and libmuster.so.0"
                + (folder == null ? "" : ", and looked in " + folder) + ": " + cause.getMessage()
                + ". Install libmuster-jni, or name their folder with -D" + PROPERTY + "=FOLDER");
        }
        if (!version.equals(version())) {
            throw new UnsatisfiedLinkError("muster.jar is version " + version + " but " + JNI
                + " is " + version() + "; use the jar that was installed with it");
        }
    }

    private static void loadFrom(Path folder) {
        // Once it is loaded, the dynamic linker need not be able to find it.
        Path library = folder.resolve("libmuster.so.0");
        if (Files.exists(library)) {
            System.load(library.toString());
        }
        System.load(folder.resolve(JNI).toString());
    }

    /** The version, how the installed jar's path ends, and the way from it to the libraries. */
    private static List<String> built() {
        try (InputStream in = Loader.class.getResourceAsStream("built.txt")) {
            if (in == null) {
                throw new IOException("it is missing; keep it when you repack muster.jar");
            }
            return new String(in.readAllBytes(), UTF_8).lines().toList();
        } catch (IOException cause) {
            throw new UnsatisfiedLinkError("cannot read muster/built.txt: " + cause.getMessage());
        }
    }

    /** Null unless these classes are in the installed jar. */
    private static Path fromJar(String place, String way) {
        CodeSource source = Loader.class.getProtectionDomain().getCodeSource();
        if (source == null || source.getLocation() == null) {
            return null;
        }
        try {
            Path jar = Path.of(source.getLocation().toURI()).toRealPath();
            // From a copy in, say, /tmp/a/b, that way leads to a folder that anyone could fill.
            return jar.endsWith(place) ? jar.resolveSibling(way).normalize() : null;
        } catch (IOException | URISyntaxException | IllegalArgumentException
                 | FileSystemNotFoundException notAFile) {
            return null;
        }
    }
}
