/** Code that the compiler guesses wrong about. Run it with -Xbatch, so that each guess is made. */
public final class Surprises {
    private static final int WARM_UP = 30_000;
    private static long sink;

    /** Each mode takes a branch that no earlier one has. */
    static long fickle(int mode, long value) {
        for (int i = 0; i < 40; i++) value = value * 31 + (value >>> 7);
        if (mode == 1) value += 3; // first surprise
        if (mode == 2) value ^= 5;
        if (mode == 3) value -= 7;
        if (mode == 4) value *= 11;
        if (mode == 5) value += 13;
        if (mode == 6) value ^= 17;
        if (mode == 7) value -= 19;
        if (mode == 8) value *= 23;
        if (mode == 9) value += 29;
        if (mode == 10) value ^= 31;
        if (mode == 11) value -= 37;
        if (mode == 12) value *= 41; // last surprise
        return value;
    }

    static long steady(long value) {
        for (int i = 0; i < 40; i++) value = value * 31 + (value >>> 7);
        return value;
    }

    record Pair(int left, int right) {}

    static int inner(Pair pair, int turn) {
        if (turn < 0) return pair.left; // inlined guard
        return pair.right;
    }

    /** Its Pair is never allocated, until the guard fails. */
    static int outer(int turn) {
        return inner(new Pair(turn, 7), turn); // inlining call
    }

    static class Only {
        int size() {
            return 1;
        }
    }

    static final class Second extends Only {
        @Override
        int size() {
            return 2;
        }
    }

    static void perhapsLoad(boolean load) {
        if (load) sink += new Second().size();
    }

    /** It is compiled while Only has no subclass, and is running when one is loaded. */
    static int trusting(Only only, boolean load) {
        perhapsLoad(load); // invalidating call
        return only.size();
    }

    static long longLoop() {
        long value = 1;
        for (int i = 0; i < 400_000; i++) value = value * 31 + i; // long loop
        return value;
    }

    static void keepSurprising(int calls) {
        for (int mode = 0; mode <= 12; mode++) {
            for (int i = 0; i < calls; i++) sink += fickle(mode, i);
        }
    }

    public static void main(String[] arguments) throws java.io.IOException {
        boolean isPrompted = arguments.length > 0;
        if (isPrompted) {
            System.out.println("ready");
            System.in.read();
        }
        keepSurprising(Integer.getInteger("calls", 200_000));
        for (int i = 0; i < WARM_UP; i++) sink += steady(i);
        for (int i = 0; i < WARM_UP; i++) sink += outer(i);
        sink += outer(-1);
        Only only = new Only();
        for (int i = 0; i < WARM_UP; i++) sink += trusting(only, false);
        sink += trusting(only, true);
        System.out.println(sink + longLoop());
        if (isPrompted) System.in.read();
    }
}
