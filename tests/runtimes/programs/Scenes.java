import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Each scene has one fault, or none. Some names mislead on purpose. */
public class Scenes {
    interface Job {
        void run() throws Exception;
    }

    static final Object monitor = new Object();
    static final Lock lock = new ReentrantLock();
    static final Condition arrived = lock.newCondition();
    static final ReadWriteLock table = new ReentrantReadWriteLock();
    static final StampedLock stamped = new StampedLock();
    static final Semaphore permits = new Semaphore(1), signals = new Semaphore(0);
    static final Semaphore room = new Semaphore(8);
    static final BlockingQueue<Integer> queue = new ArrayBlockingQueue<>(4);
    static final ExecutorService pool = Executors.newFixedThreadPool(2);
    static final long[][] cache = new long[250_000][];
    static volatile long sink;

    static void checksum(int rounds) {
        long sum = sink;
        for (long i = 0; i < rounds; i++)
            sum = sum * 31 + (sum >>> 7) + i;
        sink = sum;
    }

    static void scramble(int rounds) {
        long bits = sink | 1;
        for (long i = 0; i < rounds; i++)
            bits ^= bits << 13 ^ bits >>> 9;
        sink = bits;
    }

    static void mix() {
        checksum(ThreadLocalRandom.current().nextInt(200_000));
        scramble(ThreadLocalRandom.current().nextInt(40_000));
    }

    static void query() throws InterruptedException {
        Thread.sleep(3);
    }

    static void takeIdle() throws Exception {
        synchronized (monitor) {
            query();
        }
    }

    static synchronized void updateStock() throws Exception {
        query();
    }

    static void holding(Lock held) throws Exception {
        held.lock();
        try {
            query();
        } finally {
            held.unlock();
        }
    }

    static void admit() throws Exception {
        permits.acquire();
        query();
        permits.release();
    }

    static void callPool() throws Exception {
        pool.submit(() -> { query(); return 0; }).get();
    }

    static void awaitPool() throws Exception {
        CountDownLatch done = new CountDownLatch(1);
        pool.submit(() -> { query(); done.countDown(); return 0; });
        done.await();
    }

    static void fillPool() throws Exception {
        room.acquire();
        pool.submit(() -> { query(); room.release(); return 0; });
    }

    static void floodPool() throws Exception {
        Thread.sleep(1);
        pool.submit(() -> { query(); checksum(200_000); return 0; });
    }

    static void drain() throws Exception {
        queue.take();
        query();
    }

    static void sendReply() throws Exception {
        queue.take();
        checksum(10_000);
    }

    static void awaitOrder() throws Exception {
        lock.lock();
        arrived.await();
        lock.unlock();
    }

    static void awaitSignal() throws Exception {
        signals.acquire();
        checksum(10_000);
    }

    static void arrive() throws Exception {
        Thread.sleep(10);
        queue.put(1);
        pool.execute(() -> checksum(10_000));
        ForkJoinPool.commonPool().execute(() -> checksum(10_000));
        signals.release();
        lock.lock();
        arrived.signal();
        lock.unlock();
    }

    static void refill() {
        for (int i = 0; i < cache.length; i++)
            cache[(int) (i * 7919L % cache.length)] = new long[8];
    }

    static void start(String name, int count, Job job) {
        for (int i = 0; i < count; i++) {
            new Thread(() -> {
                try {
                    for (;;)
                        job.run();
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }, name + "-" + i).start();
        }
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "hot" -> start("request", 1, () -> checksum(1_000_000));
            case "mixed" -> start("request", 1, Scenes::mix);
            case "block" -> start("request", 6, Scenes::takeIdle);
            case "method" -> start("request", 6, Scenes::updateStock);
            case "reentrant" -> start("request", 6, () -> holding(lock));
            case "readwrite" -> start("request", 6, () -> holding(table.writeLock()));
            case "stamped" -> start("request", 6, () -> holding(stamped.asWriteLock()));
            case "semaphore" -> start("request", 6, Scenes::admit);
            case "future" -> start("request", 8, Scenes::callPool);
            case "latch" -> start("request", 8, Scenes::awaitPool);
            case "bounded" -> start("request", 1, Scenes::fillPool);
            case "unbounded" -> start("request", 1, Scenes::floodPool);
            case "queue" -> {
                start("producer", 1, () -> queue.put(1));
                start("consumer", 2, Scenes::drain);
            }
            case "heap" -> start("request", 2, Scenes::refill);
            case "healthy" -> {
                start("source", 1, Scenes::arrive);
                start("consumer", 4, Scenes::sendReply);
                start("orders", 4, Scenes::awaitOrder);
                start("signalled", 4, Scenes::awaitSignal);
            }
            default -> throw new IllegalArgumentException(arguments[0]);
        }
        System.out.println("ready");
        new CountDownLatch(1).await(Long.parseLong(arguments[1]), TimeUnit.MILLISECONDS);
        System.exit(0);
    }
}
