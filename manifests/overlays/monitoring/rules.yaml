apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sluice
  namespace: kcp-system
  labels:
    app.kubernetes.io/name: sluice
spec:
  groups:
    - name: sluice
      rules:
        - alert: SluiceDown
          # An agent whose pods are gone has no series, so it is missed for a day after its last one. With no agent in
          # that day, `absent` fires for as long as there is none.
          expr: >-
            (max by (agent) (max_over_time(up{job="sluice"}[1d])) unless max by (agent) (up{job="sluice"}) == 1)
            or on () absent(up{job="sluice"})
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No replica of Sluice answers.
            action: Installed modules keep running, but nothing rolls and conversions fail. Run kubectl -n kcp-system describe pods -l app.kubernetes.io/name=sluice.
        - alert: SluiceNoLeader
          expr: max by (agent) (sluice_leader) == 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No replica of {{ $labels.agent }} leads.
            action: Run kubectl -n kcp-system get leases, and look in the logs for why the Lease cannot be written.
        - alert: SluiceSyncFailing
          expr: max by (gitsync) (sluice_sync_status{ready="False"}) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: GitSync {{ $labels.gitsync }} is not ready.
            action: Run sluice status. Mend the commit or the credentials, or release held deletes with sluice approve.
        - alert: SluiceRolloutStopped
          expr: max by (module, channel, version) (sluice_rollout_status{phase=~"Halted|RollingBack|RolledBack"}) > 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: The rollout of {{ $labels.module }} {{ $labels.version }} to {{ $labels.channel }} has stopped.
            action: Run sluice rollout status to see which runtimes failed. Then commit a fixed version, or revert.
        - alert: SluiceRolloutWaitingForEvidence
          expr: max by (module, channel, version) (sluice_rollout_waiting_for_evidence) > 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: The rollout of {{ $labels.module }} {{ $labels.version }} to {{ $labels.channel }} has too few healthy runtimes to go on.
            action: Run sluice rollout status, which names the runtimes. Mend them, or add others to their wave.
        - alert: SluiceRuntimesStranded
          expr: max by (module, channel, version) (sluice_rollout_runtimes{state="stranded"}) > 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: The rollback of {{ $labels.module }} {{ $labels.version }} in {{ $labels.channel }} has left {{ $value }} runtimes unhealthy.
            action: Run sluice rollout status for their names, and then sluice explain kyma/NAME. Sluice keeps trying.
        - alert: SluiceModulesFailing
          expr: sum by (module) (sluice_fleet_modules{state="Error"}) / sum by (module) (sluice_fleet_modules) > 0.05
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: Module {{ $labels.module }} fails on {{ $value | humanizePercentage }} of its runtimes.
            action: Run sluice status, and then sluice explain kyma/NAME for one of them.
        - alert: SluiceReleaseFailing
          # A completed rollout no longer watches its runtimes, and a small channel is lost in its module's share.
          expr: >-
            sum by (module, version) (sluice_fleet_modules{state="Error"})
            / sum by (module, version) (sluice_fleet_modules) > 0.05
            and on (module, version) sluice_rollout_status{phase="Completed"}
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.module }} {{ $labels.version }} fails on {{ $value | humanizePercentage }} of its runtimes, after its rollout has completed."
            action: Nothing rolls it back by itself. Run sluice status for the cause. Then commit a fixed version, or revert.
        - alert: SluiceExtensionFailing
          expr: sum by (package) (sluice_extensions{ready="False"}) > 0
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: An Extension of {{ $labels.package }} is not ready.
            action: Run kubectl get extensions -A, and then sluice explain extension/NAME -n NAMESPACE.
        - alert: SluiceReconcileErrors
          expr: >-
            sum by (agent, controller) (rate(sluice_reconcile_errors_total[10m]))
            / sum by (agent, controller) (rate(sluice_reconciles_total[10m])) > 0.25
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: Many passes of the {{ $labels.controller }} controller end in an error.
            action: Look for "reconcile failed" in the leader's log.
        - alert: SluiceQueueBacklog
          expr: max by (agent, controller) (sluice_queue_depth) > 500
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: The {{ $labels.controller }} controller of {{ $labels.agent }} does not keep up.
            action: Check the leader's CPU and the API server's latency. Move Kymas to a shard if both are fine.
        - alert: SluiceConversionsFailing
          expr: sum(rate(sluice_conversion_reviews_total{result="failure"}[5m])) > 0
          for: 10m
          labels: { severity: critical }
          annotations:
            summary: The webhook cannot convert some objects.
            action: Clients of that kind get errors. Run kubectl get conversions, and read the agent's log.
        - alert: SluiceCertificateExpiring
          expr: min by (certificate) (sluice_certificate_expiry_timestamp_seconds) - time() < 4 * 3600
          for: 10m
          labels: { severity: critical }
          annotations:
            summary: The webhook's {{ $labels.certificate }} certificate has not been renewed.
            action: Look in the leader's log for why Secret sluice-webhook-ca or a CRD cannot be written. With a --cert-lifetime under 12h, lower this threshold.
