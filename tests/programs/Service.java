import java.util.ArrayList;
import java.util.List;

/** Threads that keep a nearly full heap busy, or that share one monitor. */
public class Service {
    static final Object monitor = new Object();
    static volatile long total;

    static void allocate() {
        List<long[]> kept = new ArrayList<>();
        for (int i = 0; i < 250_000; i++)
            kept.add(new long[8]);
        for (int i = 0;; i = (i + 7919) % kept.size())
            kept.set(i, new long[8]);
    }

    static void update() {
        for (;;) {
            synchronized (monitor) {
                for (int i = 0; i < 100_000; i++)
                    total += i;
            }
        }
    }

    public static void main(String[] words) {
        boolean allocates = words[0].equals("heap");
        for (int i = 0; i < (allocates ? 2 : 6); i++)
            new Thread(allocates ? Service::allocate : Service::update, "request-" + i).start();
        System.out.println("ready");
    }
}
