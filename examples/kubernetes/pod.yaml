# The init container blocks the pod if the image would fail on the assigned node (exit code 1).
apiVersion: v1
kind: Pod
metadata:
  name: training
spec:
  restartPolicy: Never
  initContainers:
    - name: cuvet
      image: IMAGE # the job's image, with cuvet added
      command: ["/bin/sh", "-c", "cuvet check; [ $? -ne 1 ]"]
      terminationMessagePolicy: FallbackToLogsOnError
      resources:
        limits:
          nvidia.com/gpu: 1
  containers:
    - name: train
      image: IMAGE
      resources:
        limits:
          nvidia.com/gpu: 1
