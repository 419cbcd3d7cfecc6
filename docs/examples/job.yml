# Runs one task in each pod, and leaves INDEX.patch and INDEX.jsonl on a shared volume.
apiVersion: v1
kind: ConfigMap
metadata:
  name: pairls-tasks
data:
  "0": Replace the deprecated logging calls in api/, and run its tests.
  "1": Replace the deprecated logging calls in cli/, and run its tests.
  "2": Replace the deprecated logging calls in web/, and run its tests.
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pairls-bulk
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimitPerIndex: 1
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
      containers:
        - name: pairls
          # An image of your own, with pairls, git and the project's toolchain.
          image: registry.example.com/project-with-pairls:1
          command: [bash, -ec]
          args:
            - |
              git clone --depth 1 "$REPOSITORY" /scratch/project
              cd /scratch/project
              pairls run --yes --json --max-time 1800 --max-cost 5 --patch "/results/$JOB_COMPLETION_INDEX.patch" - \
                < "/tasks/$JOB_COMPLETION_INDEX" > "/results/$JOB_COMPLETION_INDEX.jsonl"
          env:
            - { name: HOME, value: /scratch }
            - { name: REPOSITORY, value: "https://git.example.com/team/project.git" }
            - name: ANTHROPIC_API_KEY
              valueFrom:
                secretKeyRef: { name: pairls-keys, key: anthropic }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
          volumeMounts:
            - { name: tasks, mountPath: /tasks }
            - { name: scratch, mountPath: /scratch }
            - { name: results, mountPath: /results }
      volumes:
        - { name: tasks, configMap: { name: pairls-tasks } }
        - { name: scratch, emptyDir: {} }
        - { name: results, persistentVolumeClaim: { claimName: pairls-results } }
