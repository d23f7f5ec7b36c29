import { refOf } from '../../src/api/object.ts';
import { previewOf, simulateChange } from '../../src/preview/report.ts';
import { configMap, deployment, release, template } from './objects.ts';

/** A preview that looks at no module's content. */
export function compare(from, to, outside) {
  return previewOf({ ...simulateChange(from, to, outside), moves: [] }, { findings: [] });
}

/** An entry of a preview's `objects`. `payloads` are the objects behind the link, before and after. */
export function changed(before, after, { file = 'prod/all.yaml', payloads = [[], []] } = {}) {
  const declared = (object, objects) => object && { object, file, payloads: [{ link: 'repo:payload', objects }] };
  const action = before && after ? 'update' : after ? 'create' : 'delete';
  return {
    change: { action, ...refOf(after ?? before), file },
    before: declared(before, payloads[0]),
    after: declared(after, payloads[1]),
  };
}

export function preview({ objects = [], size = 0, versions = [], content = [], path = 'prod', ...report } = {}) {
  const empty = { base: '3f9a1c07be', head: 'b82d4e19aa', changes: [], findings: [], impact: [] };
  return {
    report: { ...empty, objects: objects.map(({ change }) => change), ...report },
    path,
    objects,
    content,
    fleet: { size, versions },
  };
}

export function times(length, make) {
  return Array.from({ length }, (_, index) => make(index));
}

export function hits(amount, outcome, reason, first = 0) {
  const module = reason.split(' ')[0];
  return times(amount, (index) => ({ kind: 'Kyma', name: `shop-${first + index}`, module, outcome, reason }));
}

/** A pull request with a little of everything. */
export function typicalPreview() {
  const versions = [
    ['api-gateway', '2.4.0', 4100, 4100],
    ['istio', '1.8.3', 3200, 3200],
    ['istio', '1.9.0', 31, 31],
    ['keda', '1.1.0', 140, 140],
    ['keda', '1.2.0', 1204, 54],
    ['keda', '1.3.0', 410, 1560],
  ];
  const keda = template('keda', '1.3.0');
  return preview({
    size: 5000,
    versions: versions.map(([module, version, before, after]) => ({ module, version, before, after })),
    changes: [
      { module: 'keda', channel: 'regular', type: 'upgrade', from: '1.2.0', to: '1.3.0' },
      { module: 'istio', channel: 'fast', type: 'downgrade', from: '1.9.0', to: '1.8.3' },
    ],
    impact: [
      ...hits(31, 'held', 'istio stays on 1.9.0: a lower version is not installed without consent', 2000),
      ...hits(1150, 'upgrade', 'keda 1.2.0 → 1.3.0'),
      ...hits(54, 'waiting', 'keda 1.3.0 needs downtime', 1150),
    ],
    findings: [
      { severity: 'error', code: 'channel-downgrade', file: 'prod/istio.yaml', line: 9, message: 'fast moves down' },
      { severity: 'warning', code: 'template-changed', file: 'prod/keda.yaml', line: 1, message: 'keda is edited' },
    ],
    objects: [
      changed(release('keda', { regular: '1.2.0' }), release('keda', { regular: '1.3.0' })),
      changed(keda, keda, { payloads: [[deployment('keda', 'keda:1.3.0')], [deployment('keda', 'keda:1.3.1')]] }),
      changed(configMap('old', { script: 'set -e\nrun' }), undefined),
    ],
  });
}

/** The same text in every place that a repo or a fleet can fill. */
export function previewFilledWith(text) {
  const map = (value) => configMap(text, { [text]: value, lines: `a\n${value}\n${text}` });
  return preview({
    path: text,
    size: 1,
    versions: [{ module: text, version: text, before: 0, after: 1 }],
    changes: [{ module: text, channel: text, type: 'upgrade', from: text, to: text }],
    impact: [{ kind: 'Kyma', name: text, module: text, outcome: 'upgrade', reason: text }],
    findings: [{ severity: 'error', code: 'invalid-object', file: text, line: 1, message: text }],
    plan: {
      sync: text,
      steps: [
        { action: 'held', apiVersion: 'v1', kind: text, name: text, message: text },
        { action: 'adopt', apiVersion: 'v1', kind: text, name: text, fields: [{ path: text, change: 'removed' }] },
      ],
    },
    objects: [changed(map('x'), map(text), { file: text, payloads: [[map('x')], [map(text)]] })],
  });
}

export const HOSTILE = [
  '<script>document.title="x"</script><img src=x onerror=alert(1)>"><b id="evil">',
  '`` ` | **evil** [evil](http://127.0.0.1/) @evil #1 \\| www.example.com `',
  '\n```\n</details><h1>evil</h1>\n~~~',
  '  ::error::evil\r\n::stop-commands::evil\u2028::warning::evil',
  'evil ###[error] %0A,line=2 \u001b[31m\u009b\u202e',
];
