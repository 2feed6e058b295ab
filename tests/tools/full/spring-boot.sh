# shellcheck shell=bash
# Leaves in lib/ the jars for tests/fixtures/instrumented: Spring Boot with Micrometer Tracing, and gRPC.
need java
need mvn
starters=
for starter in actuator grpc-server kafka opentelemetry rabbitmq restclient webmvc; do
  starters+="<dependency><groupId>org.springframework.boot</groupId>"
  starters+="<artifactId>spring-boot-starter-$starter</artifactId></dependency>"
done
cat >pom.xml <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>org.springframework.boot</groupId>
    <artifactId>spring-boot-starter-parent</artifactId>
    <version>4.2.0</version>
  </parent>
  <artifactId>spring-boot</artifactId>
  <dependencies>
    $starters
    <dependency><groupId>io.grpc</groupId><artifactId>grpc-opentelemetry</artifactId></dependency>
  </dependencies>
</project>
POM
mvn --quiet --batch-mode org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory=lib
