/** One call for each number of receiver types. */
public final class Shapes {
    interface Shape {
        int area();
    }

    record Square(int area) implements Shape {}

    record Circle(int area) implements Shape {}

    record Star(int area) implements Shape {}

    record Ring(int area) implements Shape {}

    record Cross(int area) implements Shape {}

    static int ofOne(Shape[] shapes) {
        int sum = 0;
        for (Shape shape : shapes) sum += shape.area(); // one type
        return sum;
    }

    static int ofTwo(Shape[] shapes) {
        int sum = 0;
        for (Shape shape : shapes) sum += shape.area(); // two types
        return sum;
    }

    static int ofFive(Shape[] shapes) {
        int sum = 0;
        for (Shape shape : shapes) sum += shape.area(); // five types
        return sum;
    }

    static Shape[] repeated(Shape... pattern) {
        Shape[] shapes = new Shape[300];
        for (int i = 0; i < shapes.length; i++) shapes[i] = pattern[i % pattern.length];
        return shapes;
    }

    public static void main(String[] arguments) throws java.io.IOException {
        Shape square = new Square(1);
        Shape circle = new Circle(2);
        Shape[] one = repeated(square);
        Shape[] two = repeated(square, square, circle);
        Shape[] five = repeated(square, circle, new Star(3), new Ring(4), new Cross(5));
        long sum = 0;
        int rounds = Integer.getInteger("rounds", 2000);
        for (int i = 0; i < rounds; i++) sum += ofOne(one) + ofTwo(two) + ofFive(five);
        System.out.println(sum);
        if (arguments.length > 0) System.in.read();
    }
}
