import java.io.IOException;
import java.nio.file.Path;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/** Prints the collections and allocations of JFR recordings, with tabs between the fields. */
public class FlightSummary {
    static String describe(RecordedEvent event) {
        switch (event.getEventType().getName()) {
            case "jdk.GarbageCollection":
                return String.join("\t", "collection", event.getValue("gcId").toString(),
                        event.getString("name"), event.getString("cause"),
                        Long.toString(event.getDuration("sumOfPauses").toNanos()));
            case "jdk.ObjectAllocationSample":
                return String.join("\t", "allocation", event.getThread().getJavaName(),
                        Long.toString(event.getLong("weight")));
            default:
                return "other";
        }
    }

    public static void main(String[] paths) throws IOException {
        StringBuilder text = new StringBuilder();
        for (String path : paths) {
            for (RecordedEvent event : RecordingFile.readAllEvents(Path.of(path))) {
                text.append(path).append('\t').append(describe(event)).append('\n');
            }
        }
        System.out.print(text);
    }
}
