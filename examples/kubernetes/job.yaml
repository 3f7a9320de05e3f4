# One shard of a batch for each index. Needs Kubernetes 1.33. docs/cluster.md explains it, and says how far it was
# checked: no pod of it has run.
apiVersion: batch/v1
kind: Job
metadata:
  name: windlass-batch
spec:
  completionMode: Indexed
  # The number of shards, which --shard below repeats.
  completions: 8
  parallelism: 8
  # Exit 1 means that a task failed, or that one is unfinished. A retry asks the model nothing in the first case, and
  # mends the second. A shard that keeps failing stops no other.
  backoffLimitPerIndex: 4
  # A pod that is still stopping holds the locks of its tasks.
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      # An eviction or a lost node uses up no retry.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # Wrong usage is wrong in every shard.
      - action: FailJob
        onExitCodes:
          operator: In
          values: [2]
  template:
    spec:
      restartPolicy: Never
      # Commands could read that token.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: windlass
          # Yours, built from the Dockerfile, with the tools that the tasks need.
          image: windlass:0.1.0
          args: [batch, /data/tasks.jsonl, --shard, $(SHARD)/8, --jobs, "4", --timeout, 20m]
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            # So that the threads outlast the pod.
            - name: WINDLASS_HOME
              value: /data/home
          envFrom:
            - secretRef:
                name: windlass-keys
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
            limits:
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        # ReadWriteMany, on a file system where flock works between nodes.
        - name: data
          persistentVolumeClaim:
            claimName: windlass-data
