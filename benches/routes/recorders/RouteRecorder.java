// An agent that records the methods that a Spring MVC application runs for each request, on Java 17 to 21.
//
//   ASM=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
//   javac --add-exports $ASM -d classes RouteRecorder.java
//   jar cfm agent.jar <(echo "Premain-Class: RouteRecorder") -C classes .
//   ROUTE_RECORDING=out.jsonl mvn verify -DargLine="--add-exports $ASM -javaagent:agent.jar"

import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.ProtectionDomain;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.stream.Collectors;
import jdk.internal.org.objectweb.asm.ClassReader;
import jdk.internal.org.objectweb.asm.ClassVisitor;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.Label;
import jdk.internal.org.objectweb.asm.MethodVisitor;
import jdk.internal.org.objectweb.asm.Opcodes;

public final class RouteRecorder implements ClassFileTransformer {
    private static final String SOURCES = "src/main/java/";
    /** Each serves one whole request, filters included. */
    private static final Set<String> SERVERS = Set.of(
            "org/springframework/test/web/servlet/MockMvc.perform",
            "org/apache/catalina/core/StandardWrapperValve.invoke");
    /** Is handed the request once it has a route. */
    private static final String ROUTED = "org/springframework/web/servlet/HandlerExecutionChain.applyPreHandle";
    private static final String PATTERN = "org.springframework.web.servlet.HandlerMapping.bestMatchingPattern";

    /** Each method's `file:line`, which is not yet known when the call that reports it is written. */
    private static final Map<String, String> PLACES = new ConcurrentHashMap<>();

    private static final Set<String> RAN = new ConcurrentSkipListSet<>();
    private static volatile String route;

    private RouteRecorder() {}

    public static void premain(String options, Instrumentation instrumentation) {
        instrumentation.addTransformer(new RouteRecorder());
    }

    public static void ran(String key) {
        if (PLACES.containsKey(key)) {
            RAN.add(PLACES.get(key));
        }
    }

    public static void begin() {
        RAN.clear();
        route = null;
    }

    public static void routed(Object request) throws ReflectiveOperationException {
        Class<?> type = Class.forName("jakarta.servlet.http.HttpServletRequest");
        Object pattern = type.getMethod("getAttribute", String.class).invoke(request, PATTERN);
        if (route == null && pattern != null) {
            route = type.getMethod("getMethod").invoke(request) + " " + pattern;
        }
    }

    public static void end() throws IOException {
        if (route != null) {
            String methods = RAN.stream().map(RouteRecorder::quoted).collect(Collectors.joining(", "));
            String line = "{\"route\": " + quoted(route) + ", \"ran\": [" + methods + "]}\n";
            Path out = Path.of(System.getenv("ROUTE_RECORDING"));
            Files.writeString(out, line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        }
    }

    private static String quoted(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    @Override
    public byte[] transform(ClassLoader loader, String type, Class<?> old, ProtectionDomain domain, byte[] code) {
        String file = SOURCES + type.replaceFirst("\\$.*", "") + ".java";
        boolean isOwn = !type.contains("$$") && Files.exists(Path.of(file));
        if (!isOwn && !ROUTED.startsWith(type + ".") && SERVERS.stream().noneMatch(it -> it.startsWith(type + "."))) {
            return null;
        }
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        new ClassReader(code).accept(new ClassVisitor(Opcodes.ASM8, writer) {
            @Override
            public MethodVisitor visitMethod(int access, String name, String form, String generic, String[] thrown) {
                MethodVisitor next = super.visitMethod(access, name, form, generic, thrown);
                if (!isOwn) {
                    return new Boundary(next, type + "." + name);
                }
                // The compiler also writes constructors, initialisers and bridges that the source lacks.
                return name.startsWith("<") || (access & Opcodes.ACC_BRIDGE) != 0 ? next : new Entry(next, file);
            }
        }, 0);
        return writer.toByteArray();
    }

    private static void call(MethodVisitor code, String name, String form) {
        code.visitMethodInsn(Opcodes.INVOKESTATIC, "RouteRecorder", name, form, false);
    }

    /** Makes one of the application's methods report its first line. */
    private static final class Entry extends MethodVisitor {
        private final String file;
        private final String key = UUID.randomUUID().toString();

        Entry(MethodVisitor next, String file) {
            super(Opcodes.ASM8, next);
            this.file = file;
        }

        @Override
        public void visitCode() {
            super.visitCode();
            visitLdcInsn(key);
            call(this, "ran", "(Ljava/lang/String;)V");
        }

        @Override
        public void visitLineNumber(int line, Label start) {
            super.visitLineNumber(line, start);
            PLACES.putIfAbsent(key, file + ":" + line);
        }
    }

    /** Makes the framework report where a request starts, is routed and ends. */
    private static final class Boundary extends MethodVisitor {
        private final String method;

        Boundary(MethodVisitor next, String method) {
            super(Opcodes.ASM8, next);
            this.method = method;
        }

        @Override
        public void visitCode() {
            super.visitCode();
            if (SERVERS.contains(method)) {
                call(this, "begin", "()V");
            } else if (ROUTED.equals(method)) {
                visitVarInsn(Opcodes.ALOAD, 1);
                call(this, "routed", "(Ljava/lang/Object;)V");
            }
        }

        @Override
        public void visitInsn(int opcode) {
            if (SERVERS.contains(method) && (opcode == Opcodes.RETURN || opcode == Opcodes.ARETURN)) {
                call(this, "end", "()V");
            }
            super.visitInsn(opcode);
        }
    }
}
