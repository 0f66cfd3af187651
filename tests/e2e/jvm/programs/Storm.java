/** Surprises C2 until it stops recompiling, and then 5,000 times more. */
public final class Storm {
    static int step(int mode, int value) {
        if (mode == 1) value += 3;
        if (mode == 2) value ^= 5;
        if (mode == 3) value *= 7;
        return value * 31;
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int mode = 0; mode < 3; mode++) {
            for (int i = 0; i < 50_000; i++) sum += step(mode, i);
        }
        for (int i = 0; i < 5000; i++) sum += step(3, i);
        System.out.println(sum);
    }
}
