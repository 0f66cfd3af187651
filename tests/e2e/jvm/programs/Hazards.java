import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Does what is likely to upset a profiler, prints what came of it, and exits with status 3. */
public class Hazards {
    public static class Plugin implements Runnable {
        public static volatile long total;

        @Override
        public void run() {
            for (int i = 0; i < 300_000; i++) {
                total += i;
            }
        }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] code) { return defineClass(null, code, 0, code.length); }
    }

    static final Object MONITOR = new Object();
    static volatile long sink;

    static int recurse(int depth) { return recurse(depth + 1) + 1; }

    static int overflowStack() {
        int caught = 0;
        for (int i = 0; i < 20; i++) {
            try {
                recurse(0);
            } catch (StackOverflowError e) {
                caught++;
            }
        }
        return caught;
    }

    static long classesLeftLoaded() throws Exception {
        List<WeakReference<ClassLoader>> loaders = new ArrayList<>();
        try (InputStream file = Hazards.class.getResourceAsStream("Hazards$Plugin.class")) {
            byte[] code = file.readAllBytes();
            for (int i = 0; i < 6; i++) {
                loaders.add(runPlugin(code));
                System.gc();
            }
        }
        // A compilation holds its class for a moment.
        for (int i = 0; i < 100 && !loaders.isEmpty(); i++) {
            Thread.sleep(i * 10L);
            System.gc();
            loaders.removeIf(loader -> loader.get() == null);
        }
        return loaders.size();
    }

    static WeakReference<ClassLoader> runPlugin(byte[] code) throws ReflectiveOperationException {
        Loader loader = new Loader();
        ((Runnable) loader.define(code).getConstructor().newInstance()).run();
        return new WeakReference<>(loader);
    }

    static void spin() {
        for (int i = 0; i < 50_000; i++) {
            sink += i;
        }
    }

    static int job() throws InterruptedException {
        spin();
        synchronized (MONITOR) {
            Thread.sleep(1);
        }
        spin();
        return 1;
    }

    static ExecutorService lightestThreads() throws ReflectiveOperationException {
        if (Runtime.version().feature() < 21) {
            return Executors.newCachedThreadPool();
        }
        Method factory = Executors.class.getMethod("newVirtualThreadPerTaskExecutor");
        return (ExecutorService) factory.invoke(null);
    }

    static int runJobs() throws Exception {
        ExecutorService threads = lightestThreads();
        List<Future<Integer>> jobs = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            jobs.add(threads.submit(Hazards::job));
        }
        int done = 0;
        for (Future<Integer> job : jobs) {
            done += job.get();
        }
        return done;
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(Thread.getAllStackTraces().size());
        System.out.println(overflowStack());
        System.out.println(classesLeftLoaded());
        System.out.println(runJobs());
        System.out.println(new ProcessBuilder("sh", "-c", "exit 7").start().waitFor());
        System.err.println("done");
        System.exit(3);
    }
}
