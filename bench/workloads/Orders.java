import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Formats, parses and groups records, for long enough that most of it runs in optimised code. */
public class Orders {
    record Order(String customer, int quantity) {}

    static final Pattern LINE = Pattern.compile("(\\w+) x(\\d+)");

    static Order parse(String line) {
        Matcher found = LINE.matcher(line);
        if (!found.matches()) {
            throw new IllegalArgumentException(line);
        }
        return new Order(found.group(1), Integer.parseInt(found.group(2)));
    }

    static Map<String, Integer> totals(int day) {
        List<String> lines = new ArrayList<>();
        for (int i = 0; i < 10_000; i++) {
            lines.add("customer" + (i * 7919 + day) % 500 + " x" + i % 9);
        }
        return lines.stream().map(Orders::parse).collect(Collectors.groupingBy(
                Order::customer, TreeMap::new, Collectors.summingInt(Order::quantity)));
    }

    public static void main(String[] arguments) {
        long customers = 0;
        for (int day = 0; day < 400; day++) {
            customers += totals(day).size();
        }
        System.out.println(customers);
    }
}
