{{- if and (gt (int .Values.replicas) 1) (not .Values.postgres.secretName) }}
{{- fail "more than one replica needs PostgreSQL: set postgres.secretName" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "blastline.name" . }}
  labels: {{- include "blastline.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: {{ ternary "Recreate" "RollingUpdate" (empty .Values.postgres.secretName) }}
  selector:
    matchLabels: {{- include "blastline.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "blastline.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ print .Values.config .Values.follow | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      # A Service named blastline-db would otherwise set variables that look like options.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "blastline.selector" . | nindent 14 }}
      containers:
        - name: blastline
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          env:
            {{- range list "read" "ingest" "write" }}
            - {name: BLASTLINE_{{ upper . }}_TOKEN_FILE, value: /secrets/tokens/{{ . }}}
            {{- end }}
            {{- if .Values.postgres.secretName }}
            - name: BLASTLINE_DB
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.postgres.secretName | quote }}
                  key: {{ .Values.postgres.secretKey | quote }}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - {name: BLASTLINE_TLS_CERT, value: /secrets/tls/tls.crt}
            - {name: BLASTLINE_TLS_KEY, value: /secrets/tls/tls.key}
            {{- end }}
            {{- if .Values.kafka.brokers }}
            - {name: BLASTLINE_KAFKA, value: {{ .Values.kafka.brokers | quote }}}
            - {name: BLASTLINE_KAFKA_TOPIC, value: {{ .Values.kafka.topic | quote }}}
            - {name: BLASTLINE_KAFKA_GROUP, value: {{ .Values.kafka.group | quote }}}
            {{- end }}
            {{- if .Values.kafka.secretName }}
            - {name: BLASTLINE_KAFKA_CONFIG, value: /secrets/kafka/kafka.properties}
            {{- end }}
            {{- if .Values.follow }}
            - {name: BLASTLINE_FOLLOW, value: /etc/blastline/follow.toml}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: api, containerPort: 7700}
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
          # The first start after an upgrade may migrate the store.
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ include "blastline.scheme" . }}}
            periodSeconds: 5
            failureThreshold: 120
          # Unlike readiness, this does not ask the store: a restart cannot mend a database.
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ include "blastline.scheme" . }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ include "blastline.scheme" . }}}
            timeoutSeconds: 5
          # Lets the Service forget the pod before it stops listening.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/blastline, readOnly: true}
            - {name: tokens, mountPath: /secrets/tokens, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            {{- if not .Values.postgres.secretName }}
            - {name: store, mountPath: /var/lib/blastline}
            {{- end }}
            {{- range $name, $part := pick .Values "tls" "kafka" }}
            {{- if $part.secretName }}
            - {name: {{ $name }}, mountPath: /secrets/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ include "blastline.name" . }}}}
        - {name: tokens, secret: {secretName: {{ include "blastline.tokens" . | quote }}}}
        - {name: scratch, emptyDir: {sizeLimit: {{ .Values.scratchSize }}}}
        {{- if not .Values.postgres.secretName }}
        - {name: store, persistentVolumeClaim: {claimName: {{ include "blastline.name" . }}}}
        {{- end }}
        {{- range $name, $part := pick .Values "tls" "kafka" }}
        {{- if $part.secretName }}
        - {name: {{ $name }}, secret: {secretName: {{ $part.secretName | quote }}}}
        {{- end }}
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
