import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/**
 * A service with no tracing of its own, for the Java agent to instrument. It serves the path in its
 * first argument, calls the URL in its second if there is one, prints its port, and stops when its
 * standard input closes.
 */
public final class Shop {
    private static final HttpClient CLIENT = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();

    private Shop() {}

    public static void main(String[] arguments) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext(arguments[0], exchange -> answer(exchange, arguments));
        server.start();
        System.out.println(server.getAddress().getPort());
        System.in.readAllBytes();
        server.stop(1);
        System.exit(0);
    }

    private static void answer(HttpExchange exchange, String[] arguments) throws IOException {
        try (exchange) {
            int status = "fail".equals(exchange.getRequestURI().getQuery()) ? 500 : 200;
            if (arguments.length > 1) {
                URI next = URI.create(arguments[1] + "?" + exchange.getRequestURI().getQuery());
                CLIENT.send(HttpRequest.newBuilder(next).build(), HttpResponse.BodyHandlers.discarding());
                status = 200;
            }
            exchange.sendResponseHeaders(status, -1);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
