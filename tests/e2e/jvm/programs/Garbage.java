import java.util.ArrayList;
import java.util.List;

/** Allocates known amounts on a thread of its own, between two full collections. */
public class Garbage {
    static final class Point { long x, y; }

    static final List<long[]> KEPT = new ArrayList<>();
    static final Object[] RECENT = new Object[1 << 12];

    // 4,000,000 of 32 bytes.
    static void points() {
        for (int i = 0; i < 4_000_000; i++) {
            RECENT[i & RECENT.length - 1] = new Point(); // a point
        }
    }

    // 100 of a megabyte, which is far more than the gap between samples.
    static void buffers() {
        for (int i = 0; i < 100; i++) {
            RECENT[0] = new byte[(1 << 20) - 16];
        }
    }

    // 20,000 of 1,024 bytes.
    static void leak() {
        for (int i = 0; i < 20_000; i++) {
            KEPT.add(new long[126]);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.gc();
        Thread worker = new Thread(() -> {
            leak();
            buffers();
            points();
        }, "worker");
        worker.start();
        worker.join();
        System.gc();
        if (arguments.length > 0) {
            points();
        }
    }
}
