import fc from 'fast-check';
import { channelTemplate, kyma, release, template } from './objects.ts';

const MODULES = ['keda', 'istio'];
const VERSIONS = ['1.0.0', '1.1.0', '2.0.0'];
const BETA = { 'operator.kyma-project.io/beta': 'true' };

const version = fc.constantFrom(...VERSIONS);
const channel = fc.constantFrom('regular', 'fast');
const rarely = (value) => fc.constantFrom(undefined, undefined, undefined, undefined, value);
const consent = fc.tuple(channel, version, version).map(([name, from, to]) => `${name}=${from}->${to}`);

function moduleObjects(name) {
  const parts = {
    form: fc.constantFrom('channels', 'channels', 'channels', 'channels', 'mandatory', 'older', 'none'),
    channels: fc.record({ regular: version, fast: version }, { requiredKeys: ['regular'] }),
    consents: fc.array(consent, { maxLength: 6 }),
    retire: rarely('true'),
    lacking: rarely('1.1.0'),
    beta: rarely('2.0.0'),
  };
  return fc.record(parts).map(({ form, channels, consents, retire, lacking, beta }) => {
    const metadata = { annotations: { 'sluice.dev/allow-downgrade': consents.join(), 'sluice.dev/retire': retire } };
    const assigners = {
      channels: [release(name, channels, { metadata })],
      mandatory: [release(name, undefined, { metadata, spec: { mandatory: { version: channels.regular } } })],
      older: Object.entries(channels).map((entry) => channelTemplate(name, ...entry)),
      none: [],
    };
    const templates = VERSIONS.filter((number) => number !== lacking).map((number) =>
      template(name, number, { metadata: { labels: number === beta ? BETA : undefined } }),
    );
    return [...templates, ...assigners[form]];
  });
}

const entry = (name) =>
  fc.oneof(
    fc.constant([name]),
    fc.constant([name]),
    fc.constant([]),
    channel.map((own) => [{ name, channel: own }]),
    version.map((pin) => [{ name, version: pin }]),
  );
const anyKyma = (name) =>
  fc
    .tuple(channel, rarely(BETA), ...MODULES.map(entry))
    .map(([own, labels, ...entries]) => kyma(name, own, entries.flat(), labels));

/** Three states of a config repo in a row: what the fleet ran before, the base, and the head. */
export function scenario(kymas) {
  const steps = (arbitrary, keep) =>
    fc
      .tuple(arbitrary, ...[1, 2].map(() => fc.option(arbitrary, { freq: keep, nil: undefined })))
      .map(([first, second = first, third = second]) => [first, second, third]);
  const parts = [
    ...MODULES.map((name) => steps(moduleObjects(name), 5)),
    ...Array.from({ length: kymas }, (_, index) => steps(anyKyma(`k${index}`), 2)),
  ];
  return fc
    .tuple(...parts)
    .map((all) => [0, 1, 2].map((step) => JSON.parse(JSON.stringify(all.flatMap((part) => part[step])))));
}

/** What the controllers did between two settled states, in the preview's terms. */
export function observedImpact(before, after) {
  const lines = [];
  for (const { metadata, status } of after) {
    const earlier = before.find((other) => other.metadata.name === metadata.name).status.modules;
    for (const name of MODULES) {
      const [was, is] = [earlier, status.modules].map((modules) => modules.find((module) => module.name === name));
      const outcome = outcomeOf(was, is);
      if (outcome) lines.push(`${metadata.name} ${name} ${outcome}`);
    }
  }
  return lines.sort();
}

function outcomeOf(was, is) {
  const [from, to] = [was?.version, is?.version];
  if (from === to) return was?.message === is?.message ? undefined : { Warning: 'held', Error: 'broken' }[is?.state];
  if (!from) return `install ${to}`;
  return to ? `${from < to ? 'upgrade' : 'downgrade'} ${from} ${to}` : `uninstall ${from}`;
}

export function predictedImpact(impact) {
  return impact
    .map(({ name, module, outcome, from, to }) =>
      [name, module, outcome, ...(/held|broken/.test(outcome) ? [] : [from, to])].filter(Boolean).join(' '),
    )
    .sort();
}
