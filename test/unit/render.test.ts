import MarkdownIt from 'markdown-it';
import pc from 'picocolors';
import { expect, test } from 'vitest';
import { renderGithub } from '../../src/preview/render/github.ts';
import { renderHtml } from '../../src/preview/render/html.ts';
import { renderMarkdown } from '../../src/preview/render/markdown.ts';
import { renderText } from '../../src/preview/render/text.ts';
import { configMap, template, widget } from '../support/objects.ts';
import { changed, HOSTILE, hits, preview, previewFilledWith, times, typicalPreview } from '../support/previews.ts';

const text = (value) => renderText(value, pc.createColors(false));
const formats = (value) => [text, renderMarkdown, renderHtml, renderGithub].map((render) => render(value));
const diffOf = (...args) =>
  text(preview({ objects: [changed(...args)] }))
    .split('\n')
    .slice(1)
    .map((line) => line.slice(2));
const specDiff = (before, after) => diffOf(widget('x.io', 'w', before), widget('x.io', 'w', after));
const secret = (fields) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, ...fields });

test('text opens with what moves, who is hit and what is dangerous', () => {
  expect(text(typicalPreview()).split('\n').slice(0, 10)).toEqual([
    'keda   regular  1.2.0 → 1.3.0  upgrade',
    'istio  fast     1.9.0 → 1.8.3  downgrade',
    '',
    'Fleet: 1,204 of 5,000 Kymas change',
    '  1,150  upgrade  keda 1.2.0 → 1.3.0  (shop-0, shop-1, shop-2 and 1,147 more)',
    '     54  waiting  keda 1.3.0 needs downtime  (shop-1150, shop-1151, shop-1152 and 51 more)',
    '     31  held     istio stays on 1.9.0: a lower version is not installed without consent  (shop-2000 and 30 more)',
    '',
    'error  prod/istio.yaml:9  channel-downgrade',
    '       fast moves down',
  ]);
});

test('a Kyma counts once, and not when it is held or broken', () => {
  const impact = [...hits(2, 'upgrade', 'a'), ...hits(2, 'install', 'b'), ...hits(5, 'broken', 'c')];
  for (const output of formats(preview({ size: 9, impact }))) expect(output).toContain('Fleet: 2 of 9 Kymas change');
});

test('with no fleet there is only a hint, and with nothing at all no changes', () => {
  for (const output of formats(preview({ changes: typicalPreview().report.changes }))) {
    expect(output).toContain('--fleet FILE or --cluster');
    expect(output).not.toContain('Fleet:');
  }
  expect(text(preview({ size: 3 }))).toBe('No changes.');
  for (const output of formats(preview())) expect(output).toContain('No changes.');
});

const [a, b] = ['a', 'b'].map((name) => ({ name, size: 1 }));
test.for([
  ['key order is no change', { a: 1, b: 2 }, { b: 2, a: 1 }, []],
  ['a change of type shows', { a: 1 }, { a: '1' }, ['~ spec.a: 1 → "1"']],
  ['items match by key', { l: [a, b] }, { l: [{ ...b, size: 2 }] }, ['- spec.l[a].size: 1', '~ spec.l[b].size: 1 → 2']],
  ['a new order is named', { l: [a, b] }, { l: [b, a] }, ['~ spec.l: in another order']],
  ['an insertion shifts nothing', { l: ['a', 'b'] }, { l: ['x', 'a', 'c'] }, ['+ spec.l[0]: x', '~ spec.l[2]: b → c']],
  ['an inherited name is a field', {}, { constructor: 'x' }, ['+ spec.constructor: x']],
  [
    'text is compared by line',
    { s: 'a\nb\nc\nd\ne\n' },
    { s: 'a\nb\nc\nd\nf\n' },
    ['~ spec.s:', '    … 2 unchanged lines', '    c', '    d', '-   e', '+   f'],
  ],
])('in a diff, %s', ([, before, after, lines]) => {
  expect(specDiff(before, after)).toEqual(lines);
});

test('a long value is shown where it differs, and a long diff is cut', () => {
  const long = (middle) => ({ s: 'x'.repeat(900) + middle + 'x'.repeat(1_500_000) });
  expect(specDiff(long('OLD'), long('NEW'))[1]).toMatch(/^\+ spec.s: …x{30}NEWx{100,200}…$/);
  const many = (value) => ({ l: times(20_000, (index) => `${value}${index}`) });
  expect(specDiff(many('a'), many('b')).slice(60)).toEqual(['  … cut at 60 lines']);
  expect(diffOf(undefined, widget('x.io', 'w', many('a'))).slice(8)).toEqual(['  … cut at 8 lines']);
});

test('the objects of a payload stand in for its digest', () => {
  const at = (digest) => template('keda', '1.0.0', { metadata: { annotations: { 'sluice.dev/payloads': digest } } });
  const payloads = [
    [configMap('a', { k: 'x' }), configMap('b'), configMap('same')],
    [configMap('same'), configMap('a', { k: 'y' })],
  ];
  expect(diffOf(at('1'), at('2'), { payloads })).toEqual([
    '- payload ConfigMap b',
    '@ payload ConfigMap a',
    '~ data.k: x → y',
  ]);
});

test('no format shows a secret value, wherever it lies', () => {
  const holders = [
    (value) => secret({ data: { token: value }, stringData: { note: `a\n${value}` } }),
    (value) => secret({ stringdata: value }),
    (value) => template('keda', '1.0.0', { spec: { data: secret({ stringData: { token: value } }) } }),
    (value) => widget('x.io', 'w', { list: [secret({ data: { name: value } })] }),
    (value) => configMap('c', { json: JSON.stringify(secret({ data: { token: value } })) }),
    (value) => configMap('c', { url: `https://u:${value}@h/p?sig=${value}`, lines: `a\nssh://${value}@h` }),
    (value) =>
      configMap('c', { DB_PASSWORD: value, 'app.ini': `[db]\npassword = ${value}\n`, json: `{"apiKey": "${value}"}` }),
    (value) =>
      widget('x.io', 'w', {
        env: [{ name: 'GITHUB_TOKEN', value }],
        args: [`--client-secret=${value}`, '--password', value],
      }),
    (value) => widget('x.io', 'w', { script: `login --password ${value}` }),
    (value) => widget('x.io', 'w', { args: [`--password ${value}`], password: { value } }),
    (value) => configMap('c', { xml: `<db><password>${value}</password></db>` }),
    (value) => configMap('c', { yaml: `privateKey: |\n  hunter\n\n  ${value}\n` }),
    (value) => configMap('c', { yaml: `- name: DB_PASSWORD\n  value: ${value}\n` }),
    (value) => configMap('c', { url: `https://${value.repeat(900)}@h` }),
  ];
  const objects = holders.flatMap((holder) => {
    const [old, now] = [holder('hunter1'), holder('hunter2')];
    const payloads = [[old], [now]];
    return [changed(old, now, { payloads }), changed(old, undefined), changed(undefined, now)];
  });
  for (const output of [...formats(preview({ objects })), ...formats(previewFilledWith('https://u:hunter@h/'))])
    expect(output).not.toContain('hunter');
  expect(diffOf(secret({ data: { a: 'x', b: 'x', same: 'x' } }), secret({ data: { a: 'y', same: 'x' } }))).toEqual([
    '~ data.a: (hidden) changed',
    '- data.b: (hidden)',
  ]);
});

test('what only says where a password is, or whether one is used, is shown', () => {
  const settings = (text, flag) => configMap('c', { passwordSecretName: text, tokenUrl: text, useToken: flag });
  expect(diffOf(settings('a', 'true'), settings('b', 'false'))).toEqual([
    '~ data.passwordSecretName: a → b',
    '~ data.tokenUrl: a → b',
    '~ data.useToken: "true" → "false"',
  ]);
});

test('in a text, a switch is shown, and so is that a hidden line has changed', () => {
  const file = (flag, key) => ({ s: `automountServiceAccountToken: ${flag}\nprivateKey: |\n  ${key}\nport: 1\n` });
  expect(specDiff(file(false, 'a'), file(true, 'b')).slice(1)).toEqual([
    '-   automountServiceAccountToken: false',
    '+   automountServiceAccountToken: true',
    '    privateKey: (hidden)',
    '-     (hidden)',
    '+     (hidden)',
    '    port: 1',
  ]);
  const pod = (flag, key) => ({ automountServiceAccountToken: flag, token: { secretKeyRef: { key } } });
  expect(specDiff(pod(false, 'a'), pod(true, 'b'))).toEqual([
    '~ spec.automountServiceAccountToken: false → true',
    '~ spec.token.secretKeyRef.key: a → b',
  ]);
});

test.for(HOSTILE)('%j drives neither a terminal nor a CI runner', (hostile) => {
  const outputs = formats(previewFilledWith(hostile));
  for (const output of outputs) expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u2028\u202e]|##\[/u);
  expect(outputs.pop().split('\n')).toEqual([
    expect.stringMatching(/^::notice title=Sluice preview::1 error/),
    expect.stringMatching(/^::error file=[^:,]+,line=1,title=invalid-object::/),
  ]);
  for (const output of outputs) expect(output).not.toMatch(/^\s*::/m);
});

test.for(HOSTILE)('%j stays code in Markdown', (hostile) => {
  const outsideCode = (value) =>
    new MarkdownIt({ html: true, linkify: true })
      .render(renderMarkdown(previewFilledWith(value)))
      .replace(/<code[^>]*>[^<]*<\/code>/g, '<code/>');
  expect(outsideCode(hostile)).toBe(outsideCode('harmless'));
});

test("every page shows sync's steps with their fields, and counts those that it leaves out", () => {
  const step = (action, name, more) => ({ action, apiVersion: 'v1', kind: 'Pod', name, ...more });
  const fields = [{ path: 'spec.replicas', change: 'changed', from: 12, to: 3 }];
  const steps = [
    ...times(600, (index) => step('released', `left-${index}`, { message: 'it is marked' })),
    ...[
      step('created', 'routine'),
      step('adopt', 'web', { fields }),
      step('replaced', 'job', { message: 'it runs again' }),
    ],
  ];
  const outputs = formats(preview({ plan: { sync: 'default', steps } }));
  expect(outputs.pop()).toContain('602 sync steps (1 replacement, 1 adoption, 600 left behind)');
  for (const output of outputs) {
    expect(output).toMatch(/replace.*Pod job.*it runs again.*adopt.*Pod web.*spec.replicas: 12 → 3.*102 more steps/s);
    expect(output).not.toContain('routine');
  }
});

test('annotations escape what the runner unescapes', () => {
  const findings = [{ severity: 'info', code: 'major-upgrade', file: 'a,b:c%.yaml', line: 2, message: '5%0A' }];
  expect(renderGithub(preview({ findings })).split('\n')[1]).toBe(
    '::notice file=a%2Cb%3Ac%25.yaml,line=2,title=major-upgrade::5%250A',
  );
});

test('a huge change fits a comment, and keeps its counts and its dangers', () => {
  const last = (index, rare, usual) => (index === 4999 ? rare : usual);
  const huge = preview({
    size: 25_000,
    changes: times(5000, (i) => ({ module: `m${i}`, channel: 'fast', type: last(i, 'downgrade', 'upgrade') })),
    findings: times(5000, (i) => ({ severity: last(i, 'error', 'info'), code: 'c', message: `finding ${i}` })),
    impact: times(25_000, (i) => hits(1, 'upgrade', `reason ${i}`, i)[0]),
    objects: times(20_000, (i) => changed(configMap(`c${i}`, { a: 'x' }), configMap(`c${i}`, { a: 'y' }))),
  });
  const markdown = renderMarkdown(huge);
  expect(markdown.length).toBeLessThan(65_536);
  for (const kept of ['1 error · 4,999 notes · 5,000 channel moves', '`m4999`', 'finding 4999', '24,980 other reasons'])
    expect(markdown).toContain(kept);
  expect(text(huge)).toContain('Showing 500 of 20,000 objects');
});

test('long diffs give way to the summary in Markdown', () => {
  const map = (name, fill) => configMap(name, { text: times(100, (i) => fill.repeat(190) + i).join('\n') });
  const objects = times(300, (i) => changed(map(`c${i}`, '`'), map(`c${i}`, 'b')));
  const markdown = renderMarkdown({ ...typicalPreview(), objects });
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toMatch(/fast moves down[\s\S]*Showing \d+ of 300 objects.*\n\n<\/details>$/);
});

test('a long line of a text is shown where it differs', () => {
  const [before, after] = ['old', 'new'].map((end) => ({ text: `first\n${'x'.repeat(300)}${end}\n` }));
  expect(specDiff(before, after).join('\n')).toMatch(/^-.*old\n\+.*new$/m);
});
