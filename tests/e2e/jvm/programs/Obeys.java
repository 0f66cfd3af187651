import java.io.IOException;

/** Works on a thread of its own until its input ends. */
public class Obeys {
    static volatile Object last;

    static void work() {
        for (int i = 0; i < 20_000; i++) {
            last = new long[32];
        }
    }

    static void serve() {
        try {
            while (true) {
                work();
                Thread.sleep(5);
            }
        } catch (InterruptedException e) {
            System.out.println("stopped");
        }
    }

    public static void main(String[] arguments) throws IOException {
        Thread server = new Thread(Obeys::serve, "server");
        server.start();
        System.out.println(Thread.activeCount());
        System.in.readAllBytes();
        System.out.println(Thread.activeCount());
        server.interrupt();
    }
}
