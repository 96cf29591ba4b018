<!-- Beam's Flink job server as plain jars, for the test cluster. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>w2v</groupId>
  <artifactId>test-job-server</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.beam</groupId>
      <artifactId>beam-runners-flink-2.0</artifactId>
      <version>2.77.0</version>
      <!-- Large, unused, and uploaded with every job. Beam has its own copy of gRPC. -->
      <exclusions>
        <exclusion><groupId>io.grpc</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>com.google.api.grpc</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.conscrypt</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>*</groupId><artifactId>flink-rpc-akka-loader</artifactId></exclusion>
        <exclusion><groupId>*</groupId><artifactId>flink-shaded-zookeeper-3</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
