import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.List;
import javax.tools.JavaCompiler;
import javax.tools.ToolProvider;

/** Runs javac on the files given, and prints the CPU time of each of its steps. */
public class Compiles {
    static JavacTask prepare(String[] paths) {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        var files = compiler.getStandardFileManager(null, null, null).getJavaFileObjects(paths);
        List<String> options = List.of("-d", "classes", "-proc:none", "-nowarn");
        return (JavacTask) compiler.getTask(null, null, null, options, null, files);
    }

    static void parse(JavacTask task) throws IOException { task.parse(); }

    static void analyze(JavacTask task) throws IOException { task.analyze(); }

    static void generate(JavacTask task) throws IOException { task.generate(); }

    static void compile(String[] paths) {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long[] times = new long[5];
        try {
            times[0] = clock.getCurrentThreadCpuTime();
            JavacTask task = prepare(paths);
            times[1] = clock.getCurrentThreadCpuTime();
            parse(task);
            times[2] = clock.getCurrentThreadCpuTime();
            analyze(task);
            times[3] = clock.getCurrentThreadCpuTime();
            generate(task);
            times[4] = clock.getCurrentThreadCpuTime();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        System.out.println(Arrays.toString(times));
    }

    public static void main(String[] paths) throws InterruptedException {
        System.gc();
        Thread worker = new Thread(() -> compile(paths), "worker");
        worker.start();
        worker.join();
        System.gc();
    }
}
