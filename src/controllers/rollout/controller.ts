import { type Fleet, kymaView } from '../../fleet/caches.ts';
import type { Controller } from '../../kube/controller.ts';
import { Queue } from '../../kube/queue.ts';
import { RolloutHistories } from '../../records/rollout-history.ts';
import { isSelfService } from '../../release/choice.ts';
import { moduleNameOf } from '../../release/manifest.ts';
import type { Requirements } from '../../release/requires.ts';
import { recordedRequirements, requirementsOf } from '../../release/requires.ts';
import { identityOf } from '../../release/template.ts';
import { reconcileRollout } from './reconcile.ts';
import { Sampler } from './samples.ts';

function watch(fleet: Fleet, queue: Queue): Promise<unknown> {
  const { kymas, manifests, releases, templates, policies, rollouts, windows, catalogue } = fleet;
  function wake(module: string, channel: string | undefined): void {
    const pacing = fleet.pacing();
    if (channel && (pacing.policy(module, channel) || pacing.rollout(module, channel)))
      queue.add(`${module}/${channel}`);
  }
  function wakeModule(module = ''): void {
    for (const { channel } of catalogue.offers(module)) wake(module, channel);
  }
  function wakeLinked(module = '', recorded: Iterable<Requirements> = []): void {
    const required = Array.from(recorded, (ranges) => [...ranges.keys()]).flat();
    for (const one of new Set([module, ...catalogue.linkedTo(module), ...required])) wakeModule(one);
  }
  function wakeAll(): void {
    for (const { module, channel } of fleet.offers()) wake(module, channel);
  }
  releases.store.onChange((before, after) => wakeLinked((after ?? before)?.metadata.name));
  templates.store.onChange((...sides) => {
    for (const template of sides) if (template) wakeLinked(identityOf(template).module, [requirementsOf(template)]);
  });
  policies.store.onChange(wakeAll);
  for (const { store } of windows) store.onChange(wakeAll);
  rollouts.store.onChange((before, after) => {
    const spec = (after ?? before)?.spec;
    if (spec && before?.metadata.generation !== after?.metadata.generation) wakeModule(spec.module);
  });
  manifests.store.onChange((...sides) => {
    for (const manifest of sides)
      if (manifest) wakeLinked(moduleNameOf(manifest), recordedRequirements(manifest).values());
  });
  kymas.store.onChange((before, after) => {
    if (kymaView(before) === kymaView(after)) return;
    if (after && isSelfService(after) && !(before && isSelfService(before))) wakeAll();
    const modules = new Set([
      ...manifests.store.find((after ?? before)?.metadata.name ?? '').map(moduleNameOf),
      ...[before, after].flatMap((kyma) => kyma?.spec?.modules?.map(({ name }) => name) ?? []),
      ...catalogue.mandatoryReleases().map(({ metadata }) => metadata.name),
    ]);
    for (const module of modules) wakeModule(module);
  });
  void fleet.synced.then(wakeAll);
  return fleet.synced;
}

/** Admits a channel's followers under a RolloutPolicy, wave by wave as waves prove healthy, and stops on failures. */
export function rolloutController(fleet: Fleet): Controller {
  const queue = new Queue(fleet.clock, { firstMs: 50, maxMs: 60_000 });
  const [sampler, histories] = [
    new Sampler(fleet, (key) => queue.add(key)),
    new RolloutHistories(fleet.cluster, fleet.namespace),
  ];
  const deps = { ...fleet, sampler, histories, startedAt: fleet.clock.now() };
  return {
    name: 'rollout',
    workers: 4,
    queue,
    watch: () => watch(fleet, queue),
    reconcile: (key) => reconcileRollout(deps, key),
  };
}
