import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Two callers prepare messages, and wait while one thread signs each. Usage: Signer STEPS */
public class Signer {
    static volatile long result;

    static void work(long steps) {
        long x = result;
        for (long step = 0; step < steps; step++)
            x = (x ^ x >>> 7) * 6364136223846793005L + 1;
        result = x;
    }

    public static void main(String[] words) throws Exception {
        long steps = Long.parseLong(words[0]), start = System.nanoTime();
        ExecutorService signer = Executors.newSingleThreadExecutor(r -> new Thread(r, "signer"));
        ExecutorService callers = Executors.newFixedThreadPool(2, r -> new Thread(r, "caller"));
        Callable<Integer> caller = () -> {
            int count = 0;
            for (; System.nanoTime() - start < 1_400_000_000L; count++) {
                work(200_000);
                signer.submit(() -> work(steps)).get();
                Thread.sleep(1);
            }
            return count;
        };
        int done = 0;
        for (var count : callers.invokeAll(List.of(caller, caller)))
            done += count.get();
        System.out.println(done * 1e9 / (System.nanoTime() - start) + " items a second");
        signer.shutdown();
        callers.shutdown();
    }
}
