import fc from 'fast-check';
import { satisfies } from 'semver';
import { conditionsFor, failed, fine, pending } from '../../src/api/conditions.ts';
import { catalogueOf } from '../../src/release/catalogue.ts';
import { whyRequired } from '../../src/release/dependencies.ts';
import { operationOf } from '../../src/release/installed.ts';
import { desiredManifest, installedIn, successorOf, updatedManifest } from '../../src/release/manifest.ts';
import { isProven, isStopped, pacingFrom, pacingPolicy, policyToKeep, progressOf } from '../../src/release/pacing.ts';
import { resolveEach, resolveModules } from '../../src/release/resolve.ts';
import { advance } from '../../src/release/rollout/advance.ts';
import { memberOf } from '../../src/release/rollout/members.ts';
import { requestFor } from '../../src/release/rollout/reports.ts';
import { nextSpec } from '../../src/release/rollout/spec.ts';
import { waveOf } from '../../src/release/waves.ts';
import { kyma, release, rolloutPolicy, template } from '../support/objects.ts';

const MODULES = ['app', 'mesh', 'certs', 'base'];
const VERSIONS = ['1.0.0', '2.0.0', '3.0.0'];
const RANGES = ['>=1.0.0', '>=1.0.0', '>=2.0.0', '<2.0.0', '<3.0.0', '2.0.0'];
const NAMES = ['canary', 'shop', 'till'];
const CONSENTS = VERSIONS.flatMap((from) => VERSIONS.map((to) => `regular=${from}->${to}`)).join();

const [module, version, name] = [MODULES, VERSIONS, NAMES].map((values) => fc.constantFrom(...values));
const sometimes = (arbitrary, freq) =>
  fc.option(fc.constant(true), { freq, nil: false }).chain((no) => (no ? fc.constant(undefined) : arbitrary));

/** A module mostly requires those after it, and now and then one before it, which can make a cycle. */
function requirements(own) {
  const others = MODULES.filter((other) => other !== own);
  const range = (other) =>
    sometimes(fc.constantFrom(...RANGES), MODULES.indexOf(other) > MODULES.indexOf(own) ? 3 : 25);
  return fc.record(Object.fromEntries(others.map((other) => [other, range(other)])));
}

const event = fc.oneof(
  { weight: 6, arbitrary: fc.record({ kind: fc.constant('promote'), module, version }) },
  {
    weight: 3,
    arbitrary: fc.record({
      kind: fc.constantFrom('disable', 'enable', 'enable', 'pin', 'deleteManifest'),
      name,
      module,
      version,
    }),
  },
  { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom('abort', 'spoil', 'dropTemplates'), module, version }) },
  {
    weight: 12,
    arbitrary: fc.record({ kind: fc.constant('work'), turns: fc.integer({ min: 1, max: 60 }), order: fc.nat() }),
  },
);

export const dependencyHistory = fc.record({
  requires: fc.record(
    Object.fromEntries(MODULES.flatMap((one) => VERSIONS.map((number) => [`${one}-${number}`, requirements(one)]))),
  ),
  isPaced: fc.boolean(),
  events: fc.array(event, { minLength: 10, maxLength: 40 }),
});

/** The controllers' own decisions over runtimes that take their time, and whose statuses lag. */
export class DependentFleet {
  now = 0;
  channels = Object.fromEntries(MODULES.map((one) => [one, '1.0.0']));
  rollouts = new Map();
  spoilt = new Set();
  dropped = new Set();
  /** How often each thing has happened, to show that the histories reach it. */
  seen = {};
  runtimes = NAMES.map((one) => ({
    kyma: kyma(one, 'regular', MODULES, { tier: one }),
    manifests: new Map(),
    /** What is really there, by module: the version that is whole, and one that is partly written. */
    real: new Map(),
  }));

  constructor({ requires, isPaced }) {
    this.requires = (id) => Object.entries(requires[id]).filter(([, range]) => range);
    this.templates = MODULES.flatMap((one) =>
      VERSIONS.map((number) => {
        const annotations = Object.fromEntries(
          this.requires(`${one}-${number}`).map(([other, range]) => [`requires.sluice.dev/${other}`, range]),
        );
        return template(one, number, { link: 'https://example.com/a.yaml', metadata: { annotations } });
      }),
    );
    const waves = [{ selector: { matchLabels: { tier: 'canary' } } }];
    this.policies = isPaced ? [rolloutPolicy({ waves, maxInFlight: 1, onFailure: 'Rollback' })] : [];
    this.publish();
  }

  note(what) {
    this.seen[what] = (this.seen[what] ?? 0) + 1;
  }

  publish() {
    const metadata = { annotations: { 'sluice.dev/allow-downgrade': CONSENTS } };
    const releases = MODULES.map((one) => release(one, { regular: this.channels[one] }, { metadata }));
    this.catalogue = catalogueOf(
      releases,
      this.templates.filter(({ metadata }) => !this.dropped.has(metadata.name)),
    );
  }

  get pacing() {
    return pacingFrom(this.policies, this.rollouts, undefined, this.now);
  }

  happen({ kind, name, module, version, turns, order }) {
    const runtime = this.runtimes.find((one) => one.kyma.metadata.name === name);
    const others = runtime?.kyma.spec.modules.filter((entry) => entry.name !== module);
    const entry = { enable: [{ name: module }], pin: [{ name: module, version }], disable: [] }[kind];
    if (entry) runtime.kyma.spec.modules = [...others, ...entry];
    if (kind === 'promote') Object.assign(this, { dropped: new Set() }).channels[module] = version;
    if (kind === 'spoil') this.spoilt.add(`${module}-${version}`);
    if (kind === 'abort' && this.rollouts.has(`${module}-regular`))
      this.rollouts.get(`${module}-regular`).spec.aborted = true;
    if (kind === 'deleteManifest' && runtime.manifests.has(module))
      runtime.manifests.get(module).metadata.deletionTimestamp = 'now';
    if (kind === 'dropTemplates')
      for (const one of VERSIONS) if (one !== this.channels[module]) this.dropped.add(`${module}-${one}`);
    if (kind !== 'work') return this.publish();
    const actors = this.actors();
    for (const index of fc.sample(fc.nat(actors.length - 1), { seed: order, numRuns: turns })) actors[index]();
  }

  actors() {
    const ofRuntime = (runtime) => [
      () => this.kymaPass(runtime),
      ...MODULES.map((one) => () => this.manifestStep(runtime, one)),
    ];
    return [...MODULES.map((one) => () => this.rolloutPass(one)), ...this.runtimes.flatMap(ofRuntime)];
  }

  settle() {
    const state = () =>
      JSON.stringify([
        [...this.rollouts.values()].map(({ status }) => [
          status?.phase,
          status?.wave,
          status?.admitted?.length,
          status?.watched,
        ]),
        this.runtimes.map(({ manifests, real }) => [
          [...manifests.values()].map(({ spec, status, metadata }) => [
            spec.version,
            status,
            metadata.deletionTimestamp,
          ]),
          [...real],
        ]),
      ]);
    for (let [rounds, last] = [0, '']; last !== state(); rounds++) {
      if (rounds > 300) throw new Error('the fleet never comes to rest');
      last = state();
      for (const act of this.actors()) act();
    }
  }

  rolloutPass(module) {
    const [{ pacing, catalogue, now }, key] = [this, `${module}-regular`];
    const [policy, rollout] = [pacingPolicy(pacing, module, 'regular'), this.rollouts.get(key)];
    if (!policy) return;
    const target = { module, channel: 'regular', version: this.channels[module] };
    const members = this.runtimes.flatMap(
      ({ kyma, manifests }) =>
        memberOf(kyma, manifests.get(module), {
          target,
          catalogue,
          pacing,
          policy,
          rollout,
          manifestsOf: () => [...manifests.values()],
        }) ?? [],
    );
    const next = nextSpec(target, rollout, members);
    this.ids = (this.ids ?? 0) + 1;
    if (next)
      this.rollouts.set(key, {
        metadata: { name: key },
        status: rollout?.status,
        spec: { ...next, id: `${this.ids}` },
      });
    if (next || !rollout) return next && this.rolloutPass(module);
    rollout.status = advance({
      rollout,
      policy,
      members,
      now,
      startedAt: 0,
      keptPolicy: policyToKeep(policy, rollout),
    });
    for (const { name, blockedBy } of members.filter(({ stage }) => stage === 'blocked')) {
      this.note('blocked');
      if (rollout.status.admitted.some((one) => one.name === name))
        throw new Error(`${name} has a place, though ${blockedBy}`);
    }
  }

  decisionsFor({ kyma, manifests }) {
    return resolveModules(kyma, installedIn([...manifests.values()]), this.catalogue, this.pacing);
  }

  kymaPass(runtime) {
    const { kyma, manifests } = runtime;
    for (const decision of this.decisionsFor(runtime)) {
      const [{ module, action, reason }, current] = [decision, manifests.get(decision.module)];
      if (reason) this.note(reason);
      if (action === 'uninstall') current.metadata.deletionTimestamp = 'now';
      else if (current?.metadata.deletionTimestamp) {
        const successor = successorOf(current);
        manifests.set(module, {
          ...successor,
          metadata: { ...successor.metadata, generation: 1 },
          status: { lastOperation: current.status?.lastOperation },
        });
      } else if (action === 'set') this.write(manifests, decision, desiredManifest(kyma, decision, {}, current));
    }
  }

  write(manifests, { module, isReturn }, desired) {
    const current = manifests.get(module);
    const next = current ? updatedManifest(current, desired) : desired;
    if (!next) return;
    const isMove = next.spec.version !== current?.spec.version;
    if (isMove && current) this.note(isReturn ? 'rollback' : 'upgrade');
    manifests.set(module, {
      ...next,
      metadata: { ...next.metadata, generation: (current?.metadata.generation ?? 0) + Number(isMove) },
    });
  }

  /** One part of a pass: it begins to write, finishes, or reports. The Manifest may change between them. */
  manifestStep(runtime, module) {
    const [manifest, real] = [runtime.manifests.get(module), runtime.real.get(module) ?? {}];
    if (!manifest) return;
    const [{ version }, request] = [manifest.spec, requestFor(manifest, this.pacing, real.whole)];
    if (manifest.metadata.deletionTimestamp) this.remove(runtime, module);
    else if (real.partial && real.partial === version) runtime.real.set(module, { whole: version });
    else if ((real.partial ?? real.whole) === version) this.report(manifest, real, request);
    else if (!request.mayBegin) this.report(manifest, real, {}, pending('Installed', 'WaitingForRollout', ''));
    else {
      runtime.real.set(module, { whole: real.whole, partial: version });
      if (request.isPaced) this.report(manifest, runtime.real.get(module), {}, pending('Installed', 'Applying', ''));
    }
    this.checkSafety(runtime);
  }

  remove({ kyma, manifests, real }, module) {
    const isListed = !kyma.metadata.deletionTimestamp && kyma.spec.modules.some((entry) => entry.name === module);
    if (isListed || whyRequired(module, installedIn([...manifests.values()]))) return;
    this.note('removal');
    manifests.delete(module);
    real.delete(module);
  }

  report(manifest, { whole, partial }, { check }, verdict = undefined) {
    const isBad = this.spoilt.has(manifest.spec.install.source.template);
    const own = verdict ?? (isBad ? failed : fine)('Installed', 'Installed', '');
    const conditions = conditionsFor(manifest, [own, ...(check ? [fine('Checked', 'Checked', check)] : [])], 0, [own]);
    const operation = operationOf({ installed: whole, applying: partial === whole ? undefined : partial });
    manifest.status = { conditions, lastOperation: { operation, lastUpdateTime: new Date(0).toISOString() } };
  }

  /** Judged by another library's ranges, on what is really there. */
  checkSafety({ kyma, real }) {
    const versionsOf = (one) => Object.values(real.get(one) ?? {}).filter(Boolean);
    for (const one of real.keys())
      for (const number of versionsOf(one))
        for (const [other, range] of this.requires(`${one}-${number}`)) {
          const isMet = real.get(other)?.whole && versionsOf(other).every((found) => satisfies(found, range));
          if (!isMet)
            throw new Error(
              `${kyma.metadata.name} has ${one} ${number}, which requires ${other} ${range}, beside ${JSON.stringify([...real])}`,
            );
        }
  }

  /** Whether a module could take this version, or leave, with the others as they are. */
  couldMove({ real, kyma }, module, to) {
    // A dependency's own channel or pin comes first, so a module does not move into its way.
    const isWanted = (other, range) =>
      kyma.spec.modules.some(({ name, version = this.channels[name] }) => name === other && satisfies(version, range));
    const requiresNow = (one) => (real.has(one) ? this.requires(`${one}-${real.get(one).whole}`) : []);
    const leadsBack = (one) => requiresNow(one).some(([next]) => next === module || leadsBack(next));
    const isServed = ([other, range]) =>
      isWanted(other, range) && !leadsBack(other) && satisfies(real.get(other)?.whole ?? '', range);
    const isAccepted = ([other, { whole }]) =>
      this.requires(`${other}-${whole}`).every(([one, range]) => one !== module || (to && satisfies(to, range)));
    return (!to || this.requires(`${module}-${to}`).every(isServed)) && [...real].every(isAccepted);
  }

  isLetThrough({ kyma, real }, { module, channel }) {
    const rollout = channel && this.rollouts.get(`${module}-${channel}`);
    // A first install prefers the last good version, and so may wait for a dependency whose rollout has stopped.
    if (rollout && !real.has(module) && !isProven(rollout) && [...this.rollouts.values()].some(isStopped)) return false;
    return !rollout || (!isStopped(rollout) && waveOf(kyma, this.policies[0]) < progressOf(rollout).wave);
  }

  /** At rest and with every version healthy, whatever has not moved is held by another module or by its rollout. */
  checkLiveness() {
    // A version that a Manifest is set to may be written at any time, so it holds others back before it is there.
    const isAsSet = ({ manifests, real }) =>
      [...manifests].every(([one, { spec }]) => real.get(one)?.whole === spec.version);
    for (const runtime of this.runtimes.filter(isAsSet))
      for (const goal of resolveEach(runtime.kyma, installedIn([...runtime.manifests.values()]), this.catalogue)) {
        const { module, version, action } = goal;
        const isShort = action === 'uninstall' || (action === 'set' && runtime.real.get(module)?.whole !== version);
        if (!isShort || !this.isLetThrough(runtime, goal) || !this.couldMove(runtime, module, version)) continue;
        const why = this.decisionsFor(runtime).find((one) => one.module === module).message;
        throw new Error(`${module} could go to ${version} on ${runtime.kyma.metadata.name}, but: ${why}`);
      }
  }

  run(events) {
    this.settle();
    for (const one of events) this.happen(one);
    this.settle();
    this.spoilt.clear();
    this.dropped.clear();
    this.publish();
    this.settle();
    this.checkLiveness();
    for (const runtime of this.runtimes) {
      for (const { metadata } of [runtime.kyma, ...runtime.manifests.values()]) metadata.deletionTimestamp = 'now';
      for (const _ of MODULES) for (const one of MODULES.toReversed()) this.manifestStep(runtime, one);
      if (runtime.real.size > 0) throw new Error(`${[...runtime.real.keys()]} cannot leave a Kyma that is deleted`);
    }
  }
}
