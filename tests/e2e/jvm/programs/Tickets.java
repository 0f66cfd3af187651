/** Allocates so little that all of it would fit in the main thread's first buffer. */
public class Tickets {
    static final class Ticket { long number; }

    static Ticket last;

    public static void main(String[] arguments) {
        for (int i = 0; i < 5000; i++) {
            last = new Ticket();
        }
    }
}
