import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.TreeMap;

/** Four kinds of work, each of which prints the CPU time that it took. */
public class Shares {
    interface Step { long apply(long value); }

    static final Step[] STEPS = {v -> v + 1, v -> v ^ 5, v -> v * 3, v -> v - 7};
    static final long[] FROM = new long[4096], TO = new long[4096];
    static long sink;

    static long once(long v) { return (v ^ v >>> 7) * 31 + (v >>> 3); }

    static long light(long v) { return once(once(v)); }

    static long heavy(long v) { return once(once(once(once(once(once(v)))))); }

    // The loop has no call and no safepoint. Each step waits for the last, so heavy takes 3/4.
    static void arithmetic() {
        long v = sink | 1;
        for (int i = 0; i < 100_000; i++) {
            v = light(v); // light call
            v = heavy(v); // heavy call
        }
        sink = v;
    }

    // Nearly all of this is in dispatch stubs, and in the entries and exits of methods.
    static void dispatch() {
        for (int i = 0; i < 150_000; i++) {
            sink = STEPS[i & 3].apply(sink);
        }
    }

    // This is in a stub and in the C library, neither of which has a Java frame.
    static void leaves() {
        for (int i = 0; i < 500; i++) {
            System.arraycopy(FROM, 0, TO, 0, FROM.length - (i & 1));
            for (int k = 0; k < 20; k++) {
                sink += System.nanoTime();
            }
        }
    }

    static void library() {
        TreeMap<String, Integer> map = new TreeMap<>();
        for (int i = 0; i < 5000; i++) {
            map.merge(Integer.toString(i * 7919 % 1000), 1, Integer::sum);
        }
        sink += map.size();
    }

    public static void main(String[] arguments) {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        String[] names = {"arithmetic", "dispatch", "leaves", "library"};
        Runnable[] parts = {Shares::arithmetic, Shares::dispatch, Shares::leaves, Shares::library};
        long[] spent = new long[parts.length];
        long end = clock.getCurrentThreadCpuTime() + Long.parseLong(arguments[0]) * 1_000_000;
        for (long now = 0; now < end; ) {
            for (int i = 0; i < parts.length; i++) {
                long start = clock.getCurrentThreadCpuTime();
                parts[i].run();
                now = clock.getCurrentThreadCpuTime();
                spent[i] += now - start;
            }
        }
        for (int i = 0; i < parts.length; i++) {
            System.out.println(names[i] + " " + spent[i]);
        }
    }
}
