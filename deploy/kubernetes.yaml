# A fleet with a PostgreSQL and an S3 bucket of your own. docs/deployment.md makes its two secrets.
apiVersion: v1
kind: Service
metadata:
  name: hjlearn
spec:
  selector: { app: hjlearn, role: server }
  ports:
    - { name: grpc, port: 50051 }
    - { name: http, port: 50052 }
---
# Servers hold no state. Their memory limit has room for two scripts that allocate without end.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hjlearn-server
spec:
  replicas: 2
  selector:
    matchLabels: { app: hjlearn, role: server }
  template:
    metadata:
      labels: { app: hjlearn, role: server }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set variables that begin with HJLEARN_
      terminationGracePeriodSeconds: 40
      securityContext: { runAsNonRoot: true, fsGroup: 65532, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: hjlearn
          image: hjlearn
          args:
            - serve
            - --listen=:50051
            - --http=:50052
            - --cpu-slots=0
            - --log-json
            - --token-file=/access/token
            - --tls-cert=/access/cert.pem
            - --tls-key=/access/key.pem
          envFrom: [{ secretRef: { name: hjlearn-store } }]
          ports: [{ name: grpc, containerPort: 50051 }, { name: http, containerPort: 50052 }]
          readinessProbe:
            httpGet: { path: /healthz, port: http, scheme: HTTPS }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 6Gi }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: access, mountPath: /access, readOnly: true }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: access, secret: { secretName: hjlearn-access } }
---
# One pod for each GPU. For a worker on the CPU, drop the GPU and --cpu-slots.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hjlearn-worker
spec:
  replicas: 2
  selector:
    matchLabels: { app: hjlearn, role: worker }
  template:
    metadata:
      labels: { app: hjlearn, role: worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set variables that begin with HJLEARN_
      terminationGracePeriodSeconds: 40
      securityContext: { runAsNonRoot: true, fsGroup: 65532, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: hjlearn
          image: hjlearn
          args:
            - worker
            - --http=:50052
            - --cpu-slots=0
            - --log-json
            - --token-file=/access/token
            - --tls-cert=/access/cert.pem
            - --tls-key=/access/key.pem
          envFrom: [{ secretRef: { name: hjlearn-store } }]
          ports: [{ name: http, containerPort: 50052 }]
          readinessProbe:
            httpGet: { path: /healthz, port: http, scheme: HTTPS }
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { nvidia.com/gpu: 1 }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: access, mountPath: /access, readOnly: true }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: access, secret: { secretName: hjlearn-access } }
