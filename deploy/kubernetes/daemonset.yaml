apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: edge
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: edge}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}  # a journal and a camera serve one pipeline
  template:
    metadata:
      labels: {app.kubernetes.io/name: edge}
    spec:
      nodeSelector: {edge/pipeline: "true"}
      runtimeClassName: nvidia  # k3s makes it; remove this line for boxes with no GPU
      hostNetwork: true  # events stay on the box's own loopback, and the pod has its host name
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      securityContext:
        runAsUser: 10001
        supplementalGroups:
          - 44  # `video` on Ubuntu and Debian
          - 104  # `render`, for a Jetson's CUDA. List what `getent group render` gives on each box
      initContainers:
        - name: own-state  # Kubernetes makes a host folder as root's, and open to every user
          image: edge
          command: [install, -d, -o, "10001", -m, "700", /var/lib/edge]
          securityContext: {runAsUser: 0}
          volumeMounts:
            - {name: state, mountPath: /var/lib/edge}
      containers:
        - name: edge
          image: edge
          # Events have their own journal, with its own retention, so they stay out of the pod's log.
          command: [sh, -c, exec edge run --config /etc/edge/edge.yaml >/dev/null]
          env:
            - {name: EDGE_LOG, value: json}
          securityContext:
            privileged: true  # a camera that is replugged comes back as a new device
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: "1", memory: 1Gi}
          # Any answer at all shows life: the supervisor restarts a node itself.
          startupProbe:
            tcpSocket: {host: 127.0.0.1, port: 9555}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            tcpSocket: {host: 127.0.0.1, port: 9555}
            periodSeconds: 20
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: 9555, path: /health}
            periodSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/edge, readOnly: true}
            - {name: secrets, mountPath: /run/edge, readOnly: true}
            - {name: state, mountPath: /var/lib/edge}
            - {name: devices, mountPath: /dev}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: edge}}
        - {name: secrets, secret: {secretName: edge, optional: true}}
        - {name: state, hostPath: {path: /var/lib/edge, type: DirectoryOrCreate}}
        - {name: devices, hostPath: {path: /dev, type: Directory}}
        - {name: tmp, emptyDir: {}}
