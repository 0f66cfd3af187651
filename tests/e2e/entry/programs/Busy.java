import java.util.ArrayList;
import java.util.List;

/** Recursion, exceptions, threads, a lock, garbage, and a call whose receiver changes. */
public final class Busy {
    private static long total;

    private Busy() {}

    private static int down(int depth) {
        if (depth == 0) {
            throw new IllegalStateException();
        }
        return 1 + down(depth - 1);
    }

    private static synchronized void add(Object word) {
        total += word.toString().length();
    }

    private static void work() {
        for (int round = 0; round < 300; round++) {
            try {
                add(down(20));
            } catch (IllegalStateException expected) {
                for (int i = 0; i < 300; i++) {
                    add(round < 200 ? "w".repeat(i) : List.of(i, round));
                }
            }
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            threads.add(new Thread(Busy::work));
            threads.get(i).start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.gc();
        System.out.println(total);
    }
}
