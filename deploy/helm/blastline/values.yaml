image:
  # Build deploy/Dockerfile, push it, and name it here.
  repository: blastline
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# More than one needs PostgreSQL.
replicas: 1

postgres:
  # A Secret that holds a postgres:// URL. Without one, the store is SQLite on a volume.
  secretName: ""
  secretKey: url

sqlite:
  size: 20Gi
  storageClassName: ""

tokens:
  # A Secret with the keys `read`, `ingest` and `write`. Without one the chart makes its own, and
  # keeps it on upgrades. Give one if you deploy from `helm template`, which would make new tokens each time.
  secretName: ""

tls:
  # A kubernetes.io/tls Secret, for all three ports. A renewed certificate needs no restart.
  secretName: ""

kafka:
  # HOST:PORT, separated by commas. Without any, spans come only over OTLP.
  brokers: ""
  topic: otlp_spans
  group: blastline
  # A Secret whose key `kafka.properties` holds librdkafka's settings, as for TLS and SASL.
  secretName: ""

# The text of the server's blastline.toml.
config: ""
# The text of the file for `serve --follow`. Give the secrets that it names through `env`.
follow: ""
# More variables, as in a container's `env`.
env: []
# More files, such as a CA's certificate, a token or an SSH key: as in a pod's `volumes`, and a
# container's `volumeMounts`.
volumes: []
volumeMounts: []

service:
  type: ClusterIP
  annotations: {}

# For the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  # With TLS: a Prometheus tlsConfig, with the CA and the certificate's name.
  tlsConfig: {}

resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}

# /tmp holds uploads while they are read, and followed repositories' clones.
scratchSize: 10Gi

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
