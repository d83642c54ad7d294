/** A fixed amount of work. Prints the seconds that it took. */
public class busy {
    static int collatz(long n) {
        int steps = 0;
        for (; n > 1; steps++)
            n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        return steps;
    }

    static int digits(int n) {
        return new StringBuilder().append(n).reverse().toString().hashCode();
    }

    static volatile long sink;

    public static void main(String[] arguments) {
        long start = System.nanoTime(), sum = 0;
        for (int i = 1; i < 5_000_000; i++)
            sum += collatz(i) + digits(i);
        sink = sum;
        System.out.println((System.nanoTime() - start) / 1e9);
    }
}
