# A weekly review. It expects a ConfigMap of profiles, a Secret of their URL variables, and a volume for the reports.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: grant-review
spec:
  schedule: "17 6 * * 1"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # Exit 1 is a finding, and trying again would not change it.
      backoffLimit: 0
      activeDeadlineSeconds: 1800
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 65534, fsGroup: 65534}
          containers:
            - name: grantproof
              image: grantproof:0.1.0 # built from ci/Dockerfile
              args: [review, /profiles, --out, /reports]
              envFrom:
                - secretRef: {name: grantproof-urls}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: profiles, mountPath: /profiles, readOnly: true}
                - {name: reports, mountPath: /reports}
          volumes:
            - name: profiles
              configMap: {name: grantproof-profiles}
            - name: reports
              persistentVolumeClaim: {claimName: grantproof-reports}
