/** Stands for the reader's own program in the manual's commands. */
public class App {
    public static void main(String[] arguments) {
        long length = 0;
        for (int order = 0; order < 200_000; order++) {
            length += Integer.toString(order).length();
        }
        System.out.println(length);
    }
}
