import java.util.function.IntUnaryOperator;

/** Keeps the JVM compiling, deoptimising, throwing and collecting. Its call graph is known. */
public class Churn {
    static volatile int sink;
    static Object kept;
    static int phase;

    interface Shape {
        int area(int n);
    }

    static class Square implements Shape {
        public int area(int n) { return n * n; }
    }

    static class Circle implements Shape {
        public int area(int n) { return (int) Math.log(n + 3); }
    }

    static class Line implements Shape {
        public int area(int n) { return n; }
    }

    static final Shape[] SHAPES = {new Square(), new Circle(), new Line()};

    static int dispatch(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++)
            sum += SHAPES[i % Math.min(3, 1 + phase / 4)].area(i);
        return sum;
    }

    static int recurse(int n) {
        return n < 2 ? n : recurse(n - 1) + recurse(n - 2);
    }

    static int allocate(int n) {
        int[] from = new int[n], to = new int[n];
        System.arraycopy(from, 0, to, 1, n - 1);
        kept = to;
        return System.identityHashCode(from);
    }

    static int fail(int n) {
        throw new IllegalStateException();
    }

    static int rescue(int n) {
        try {
            return fail(n);
        } catch (IllegalStateException e) {
            return n;
        }
    }

    static synchronized int guarded(int n) {
        return apply(Churn::recurse, n);
    }

    static int apply(IntUnaryOperator function, int n) {
        return function.applyAsInt(n);
    }

    /** Each phase takes a branch that the compiled code has never seen. */
    static int surprise(int n) {
        switch (phase % 8) {
            case 1: return recurse(n) + 1;
            case 3: return recurse(n) + 3;
            case 5: return dispatch(n) + 5;
            case 7: return allocate(n) + 7;
            default: return n;
        }
    }

    static void round() {
        sink = dispatch(2000) + guarded(16) + allocate(8000) + rescue(1) + surprise(12);
    }

    public static void main(String[] arguments) {
        long start = System.nanoTime(), length = Long.parseLong(arguments[0]) * 1000000;
        for (long now = 0; now < length; now = System.nanoTime() - start) {
            phase = (int) (16 * now / length);
            round();
        }
    }
}
