import { describe, expect, test } from 'vitest';
import { editRelease } from '../../src/promote/edit.ts';
import { findRelease } from '../../src/promote/plan.ts';
import { verifyEdit } from '../../src/promote/verify.ts';
import { read } from '../support/files.ts';
import { configMap, release, yaml } from '../support/objects.ts';

const KEY = 'sluice.dev/allow-downgrade';
const CONSENT = 'regular=1.1.0->1.0.0';
const HEAD = 'apiVersion: operator.kyma-project.io/v1beta2\nkind: ModuleReleaseMeta\n';
const REGULAR = '    - channel: regular\n      version: 1.1.0\n';

function file(channels = `\n${REGULAR}`, metadata = '\n  name: keda\n') {
  return `${HEAD}metadata:${metadata}spec:\n  moduleName: keda\n  channels:${channels}`;
}

async function edit(saved, { channel = 'regular', version = '1.1.0', consents = [] }) {
  const { declared } = await read({ 'a.yaml': saved });
  expect(declared.errors).toEqual([]);
  const promotion = { release: findRelease(declared, 'keda', 'kcp-system', ''), channel, version, consents };
  const bytes = editRelease(Buffer.from(saved), promotion);
  verifyEdit(declared, (await read({ 'a.yaml': bytes })).declared, promotion);
  return typeof saved === 'string' ? bytes.toString() : bytes;
}

const keda = release('keda', { fast: '1.0.0', regular: '1.1.0' });
const others = [configMap('a', { version: '1.0.0' }), release('istio', { regular: '1.0.0' })];
const elsewhere = release('keda', { regular: '1.0.0' }, { metadata: { namespace: 'other' } });
const FORMS = {
  block: file(),
  'comments and quotes': file('   # all\n\n  -   version:   \'1.1.0\'  # ours\n      channel: "regular"\n# end\n'),
  'a block scalar': file('\n  - channel: regular\n    version: >-\n      1.1.0\n\n'),
  'no last line end': file().trimEnd(),
  flow: file(' [{channel: regular, version: 1.1.0}]\n', ' {name: keda}\n'),
  'other annotations': file(undefined, '\n  annotations:\n    # who\n    owner: us # ours\n  name: keda\n'),
  'annotations in flow': file(undefined, '\n  annotations: { owner: us }\n  name: keda\n'),
  'a last comma': file(undefined, ' {\n  name: keda, # ours\n}\n'),
  'a block scalar in the metadata': file(undefined, '\n  name: keda\n  labels:\n    a: |-\n      b\n\n'),
  JSON: JSON.stringify(keda, null, 4),
  'JSON on one line': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [...others, keda] }),
  documents: yaml(...others, elsewhere, keda, configMap('b')),
  'a typed list': yaml({
    apiVersion: keda.apiVersion,
    kind: 'ModuleReleaseMetaList',
    items: [{ metadata: keda.metadata, spec: keda.spec }],
  }),
};

describe.each(Object.entries(FORMS))('%s', (_, text) => {
  test('only the bytes of the version change', async () => {
    expect(await edit(text, { version: '1.10.0' })).toBe(text.replace('1.1.0', '1.10.0'));
  });

  test('consent that is given and removed leaves no trace', async () => {
    const given = await edit(text, { consents: [CONSENT] });
    expect(given).toContain(CONSENT);
    expect(await edit(given, {})).toBe(text);
  });

  test('a channel can be added', async () => {
    expect(await edit(text, { channel: 'slow', version: '0.9.0' })).toContain('0.9.0');
  });
});

test.each([
  [`\n${REGULAR}# end\n`, `\n${REGULAR}    - channel: fast\n      version: 1.2.0\n# end\n`],
  [
    `\n  - version: "1.1.0" # ours\n    channel: 'regular'`,
    `\n  - version: "1.1.0" # ours\n    channel: 'regular'\n  - version: "1.2.0"\n    channel: 'fast'`,
  ],
  [
    '\n  - { channel: regular, version: 1.1.0 } # ours\n',
    '\n  - { channel: regular, version: 1.1.0 } # ours\n  - { channel: fast, version: 1.2.0 }\n',
  ],
  [' [{channel: regular, version: 1.1.0}]', ' [{channel: regular, version: 1.1.0}, {channel: fast, version: 1.2.0}]'],
  [
    ' [\n    {channel: regular, version: 1.1.0} # ours\n  ]',
    ' [\n    {channel: regular, version: 1.1.0}, # ours\n    {channel: fast, version: 1.2.0}\n  ]',
  ],
  [' []', ' [{channel: fast, version: 1.2.0}]'],
])('a new channel looks like its neighbour: %j', async (before, after) => {
  expect(await edit(file(before), { channel: 'fast', version: '1.2.0' })).toBe(file(after));
});

test.each([0, 2, '\t'])('JSON stays JSON, with indentation %j', async (indent) => {
  const edited = await edit(JSON.stringify(keda, null, indent), { channel: 'slow', consents: [CONSENT] });
  const metadata = { annotations: { [KEY]: CONSENT } };
  const expected = release('keda', { fast: '1.0.0', regular: '1.1.0', slow: '1.1.0' }, { metadata });
  expect(JSON.parse(edited)).toEqual(expected);
  if (indent) expect(edited).toBe(JSON.stringify(expected, null, indent));
});

test.each(['', ' {}', ' null'])('consent goes into "annotations:%s"', async (empty) => {
  const edited = await edit(file(undefined, `\n  name: keda\n  annotations:${empty}\n`), { consents: [CONSENT] });
  expect(edited).toBe(file(undefined, `\n  name: keda\n  annotations:\n    ${KEY}: ${CONSENT}\n`));
});

test('comments outlive the consent', async () => {
  const given = file(undefined, `\n  annotations:\n    # why\n    ${KEY}: "${CONSENT}" # when\n  name: keda\n`);
  expect(await edit(given, {})).toBe(file(undefined, '\n    # why\n    # when\n  name: keda\n'));
});

test.each(
  Object.entries({
    CRLF: (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
    CR: (text) => Buffer.from(text.replaceAll('\n', '\r')),
    'joined files with a BOM each': (text) => Buffer.from(`\ufeff# é 🙂\r\n\ufeff${text}`),
    'UTF-16LE': (text) => Buffer.from(`\ufeff# 🙂\n${text}`.replaceAll('\n', '\r\n'), 'utf16le'),
    'UTF-16BE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  }),
)('a file saved with %s stays so', async (_, save) => {
  const change = { channel: 'fast', consents: [CONSENT] };
  const edited = await edit(save(file()), change);
  expect(edited).toEqual(save(await edit(file(), change)));
  expect(await edit(edited, { version: '1.2.0' })).toEqual(
    save(await edit(file(), { channel: 'fast' }).then((text) => text.replace('1.1.0', '1.2.0'))),
  );
});
