import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;

/** Answers each line from inside the method that it picks, until one is empty. */
public class Loads {
    static final BufferedReader INPUT = new BufferedReader(new InputStreamReader(System.in));

    static String answer() throws IOException {
        System.out.println("ready");
        return INPUT.readLine();
    }

    static String old() throws IOException {
        return answer();
    }

    static String other() throws IOException {
        return answer();
    }

    public static void main(String[] arguments) throws IOException {
        for (String name = "old"; !name.isEmpty(); ) {
            name = name.equals("old") ? old() : other();
        }
    }
}
