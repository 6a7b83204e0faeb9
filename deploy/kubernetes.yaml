# Three members, behind the service "quorate". First build and push the image, name it below, and:
#
#   kubectl create secret generic quorate --from-literal=sql-password=... \
#     --from-literal=peer-secret=$(openssl rand -hex 32)
#
# Tables, backups, users and members need the password (--user postgres:PASSWORD at etcd's port).
# The keys need nothing, and there is no TLS, so the network policy admits only pods with the label
# quorate-client=true. That holds only where the cluster's network enforces policies.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: quorate
spec:
  replicas: 3
  serviceName: quorate-members
  # No member is ready until a second one is up.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: quorate}
  template:
    metadata:
      labels: {app: quorate}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: quorate}
      containers:
        - name: quorate
          image: quorate
          command:
            - quorate
            - --name=$(POD)
            - --data-dir=/var/lib/quorate/data
            - --listen-client-urls=http://0.0.0.0:2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --listen-sql-urls=postgres://0.0.0.0:5479
            - --advertise-client-urls=http://$(POD).quorate-members:2379
            - --advertise-sql-urls=postgres://$(POD).quorate-members:5479
            - --initial-advertise-peer-urls=http://$(POD).quorate-members:2380
            - --initial-cluster=quorate-0=http://quorate-0.quorate-members:2380,quorate-1=http://quorate-1.quorate-members:2380,quorate-2=http://quorate-2.quorate-members:2380
            - --auto-compaction-retention=1h
            - --memory-budget=1GiB
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: QUORATE_SQL_PASSWORD
              valueFrom:
                secretKeyRef: {name: quorate, key: sql-password}
            - name: QUORATE_PEER_SECRET
              valueFrom:
                secretKeyRef: {name: quorate, key: peer-secret}
          ports:
            - {name: etcd, containerPort: 2379}
            - {name: peer, containerPort: 2380}
            - {name: metrics, containerPort: 2381}
            - {name: sql, containerPort: 5479}
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 10
          # Keep the memory at 1.5 times --memory-budget.
          resources:
            requests: {cpu: 500m, memory: 1536Mi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/quorate}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: quorate-members
spec:
  clusterIP: None
  # Members must find each other in order to become ready.
  publishNotReadyAddresses: true
  selector: {app: quorate}
  ports:
    - {name: peer, port: 2380}
---
apiVersion: v1
kind: Service
metadata:
  name: quorate
spec:
  selector: {app: quorate}
  ports:
    - {name: etcd, port: 2379}
    - {name: sql, port: 5479}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: quorate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: quorate}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: quorate
spec:
  podSelector:
    matchLabels: {app: quorate}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: quorate}
    - from:
        - podSelector:
            matchLabels: {quorate-client: "true"}
      ports: [{port: etcd}, {port: sql}]
    - ports: [{port: metrics}]
