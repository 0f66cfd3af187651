import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that wait in different ways. It prints how long the monitor kept one waiting. */
public class Waits {
    static final class Ledger {}

    static final Ledger LEDGER = new Ledger();
    static final ReentrantLock LOCK = new ReentrantLock();
    static long monitorWait;

    static void nap() {
        try {
            Thread.sleep(400);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void enterMonitor() {
        long start = System.nanoTime();
        synchronized (LEDGER) { // contended
            monitorWait = System.nanoTime() - start;
        }
    }

    static void takeLock() {
        LOCK.lock();
        LOCK.unlock();
        Thread.currentThread().setName("locker with a long name");
    }

    /** Leaves the JDK with a thread of its own that sleeps until the connection is stale. */
    static void keepAConnectionAlive() throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", exchange -> exchange.sendResponseHeaders(204, -1));
        server.start();
        URI root = URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/");
        root.toURL().openStream().close();
        server.stop(0);
    }

    public static void main(String[] arguments) throws Exception {
        keepAConnectionAlive();
        ExecutorService pool = Executors.newSingleThreadExecutor(job -> new Thread(job, "pool"));
        pool.submit(() -> {}).get();
        Thread enterer = new Thread(Waits::enterMonitor, "enterer");
        Thread locker = new Thread(Waits::takeLock);
        LOCK.lock();
        synchronized (LEDGER) {
            enterer.start();
            locker.start();
            nap();
        }
        LOCK.unlock();
        enterer.join();
        locker.join();
        pool.shutdown();
        System.out.println(monitorWait);
    }
}
