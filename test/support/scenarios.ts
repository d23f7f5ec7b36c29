import fc from 'fast-check';
import { channelTemplate, configMap, kyma, moduleName, release, rolloutPolicy, template } from './objects.ts';

/** Nothing downloads it, since these scenarios have no manifest controller. */
const link = 'https://127.0.0.1:1/module.yaml';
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
      older: Object.entries(channels).map((entry) => channelTemplate(name, ...entry, { link })),
      none: [],
    };
    const templates = VERSIONS.filter((number) => number !== lacking).map((number) =>
      template(name, number, { link, metadata: { labels: number === beta ? BETA : undefined } }),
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

/** It fails on every runtime. */
export const BAD_VERSION = '1.2.0';
const CANARY = { tier: 'canary' };
const PILOT = { pilot: 'true' };
const ALWAYS_OPEN = configMap('maintenance-policy', {
  'policy.json': JSON.stringify({ rules: [], default: { begin: '2000-01-01T00:00:00Z', end: '2999-01-01T00:00:00Z' } }),
});

/** One module's objects in each of three states. At the base its release is through, frozen, stopped or before a window. */
function pacedModule(name) {
  const parts = {
    atBase: fc.constantFrom('through', 'frozen', 'Halt', 'Rollback', 'window'),
    form: fc.constantFrom('channels', 'channels', 'channels', 'mandatory', 'new mandatory', 'wider mandatory'),
    policy: fc.constantFrom('running', 'running', 'frozen', 'deleted'),
    isReleased: fc.boolean(),
    tier: fc.constantFrom('canary', 'canary', 'misspelt'),
  };
  return fc.record(parts).map(({ atBase, form, policy, isReleased, tier }) => {
    const isBad = atBase === 'Halt' || atBase === 'Rollback';
    const based = isBad ? BAD_VERSION : '1.1.0';
    const templates = ['1.0.0', based, '1.3.0'].map((number) =>
      template(name, number, { link, spec: { requiresDowntime: atBase === 'window' && number === based } }),
    );
    const policyOf = (paused) => ({
      ...rolloutPolicy({
        modules: [name],
        waves: [{ selector: { matchLabels: { tier } } }],
        onFailure: isBad ? atBase : 'Halt',
        paused,
      }),
      metadata: { name },
    });
    function releaseOf(version, isHead) {
      if (form === 'channels') return [release(name, { regular: version, fast: '1.0.0' })];
      if (form === 'new mandatory' && !isHead) return [];
      const kymaSelector = form === 'wider mandatory' && !isHead ? { matchLabels: PILOT } : undefined;
      return [release(name, undefined, { spec: { mandatory: { version }, kymaSelector } })];
    }
    const last = isReleased || form === 'new mandatory' ? '1.3.0' : based;
    const states = [
      releaseOf('1.0.0'),
      [policyOf(atBase === 'frozen'), ...releaseOf(based)],
      [...(policy === 'deleted' ? [] : [policyOf(policy === 'frozen')]), ...releaseOf(last, true)],
    ];
    return { name, isFollowed: form === 'channels', states: states.map((objects) => [...templates, ...objects]) };
  });
}

/** Like `scenario`, under policies and windows. In the last commit one Kyma changes its channel, and two are new. */
export function pacedScenario(modules) {
  const all = fc.tuple(...Array.from({ length: modules }, (_, index) => pacedModule(moduleName(index))));
  return fc.tuple(all, fc.boolean()).map(([parts, opensWindow]) => {
    const names = parts.filter(({ isFollowed }) => isFollowed).map(({ name }) => name);
    const staying = [kyma('canary', 'regular', names, { ...CANARY, ...PILOT }), kyma('shop', 'regular', names)];
    const before = [...staying, kyma('joiner', 'fast', names)];
    const added = [kyma('new', 'regular', names), kyma('new-canary', 'regular', names, CANARY)];
    const after = [...staying, kyma('joiner', 'regular', names), ...added, ...(opensWindow ? [ALWAYS_OPEN] : [])];
    return [before, before, after].map((fleet, step) =>
      JSON.parse(JSON.stringify([...parts.flatMap(({ states }) => states[step]), ...fleet])),
    );
  });
}

/** What the controllers did between two settled states, in the preview's terms. */
export function observedImpact(before, after) {
  const lines = [];
  for (const { metadata, status } of after) {
    const earlier = before.find((other) => other.metadata.name === metadata.name)?.status.modules ?? [];
    for (const name of new Set([...earlier, ...status.modules].map((module) => module.name))) {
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
