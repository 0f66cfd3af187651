import java.io.IOException;
import java.nio.file.Path;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedMethod;
import jdk.jfr.consumer.RecordingFile;

/** Prints the compilations and deoptimisations of a flight recording, one to a line. */
public final class FlightEvents {
    public static void main(String[] arguments) throws IOException {
        StringBuilder out = new StringBuilder();
        for (RecordedEvent event : RecordingFile.readAllEvents(Path.of(arguments[0]))) {
            String kind = event.getEventType().getName();
            if (!kind.equals("jdk.Compilation") && !kind.equals("jdk.Deoptimization")) continue;
            RecordedMethod method = event.getValue("method");
            out.append(kind).append(' ').append(method.getType().getName());
            out.append('.').append(method.getName()).append(' ');
            if (kind.equals("jdk.Deoptimization")) {
                out.append(event.getInt("lineNumber")).append(' ');
                out.append(event.getString("reason"));
            } else {
                out.append(event.getInt("compileLevel")).append(' ');
                out.append(event.getBoolean("isOsr")).append(' ');
                // The JDK spells it so.
                out.append(event.getBoolean("succeded")).append(' ');
                out.append(event.getDuration().toNanos());
            }
            out.append('\n');
        }
        System.out.print(out);
    }
}
