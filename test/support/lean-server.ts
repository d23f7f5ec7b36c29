const UNUSED_ADMISSION = [
  'ResourceQuota',
  'LimitRanger',
  'TaintNodesByCondition',
  'CertificateApproval',
  'CertificateSigning',
  'CertificateSubjectRestriction',
  'ClusterTrustBundleAttest',
  'PodTopologyLabels',
];

/** The server adds to each of these at least once for every request. */
const UNREAD_METRICS = [
  'apiserver_admission_controller_admission_duration_seconds',
  'apiserver_admission_step_admission_duration_seconds',
  'apiserver_admission_step_admission_duration_seconds_summary',
  'apiserver_request_duration_seconds',
  'apiserver_request_filter_duration_seconds',
  'apiserver_request_sli_duration_seconds',
  'apiserver_response_sizes',
  'authentication_duration_seconds',
  'authorization_duration_seconds',
  'etcd_request_duration_seconds',
];

/** The flags of most API servers in the tests. They leave out work that no test uses. */
export const LEAN_SERVER = [
  // The tests' own proxy plays a server that throttles.
  '--enable-priority-and-fairness=false',
  `--disable-admission-plugins=${UNUSED_ADMISSION}`,
  `--disabled-metrics=${UNREAD_METRICS}`,
];
