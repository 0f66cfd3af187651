import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Prints what it can see of how it was started. It then does what its argument says. */
public final class Shows {
    private Shows() {}

    public static void main(String[] arguments) throws Exception {
        List<String> options = ManagementFactory.getRuntimeMXBean().getInputArguments();
        System.out.println(options + " " + System.getenv("JAVA_TOOL_OPTIONS"));
        if (List.of(arguments).contains("child")) {
            System.exit(startChild(options) + 3);
        }
        if (List.of(arguments).contains("wait")) {
            new BufferedReader(new InputStreamReader(System.in)).readLine();
            System.out.println("done");
        }
    }

    /** As benchmark harnesses and build tools do, with this JVM's own options. */
    private static int startChild(List<String> options) throws Exception {
        List<String> command = new ArrayList<>(options);
        command.add(0, Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), "Shows"));
        return new ProcessBuilder(command).inheritIO().start().waitFor();
    }
}
