import type { ModuleReleaseMeta } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';
import type { Catalogue } from './catalogue.ts';
import type { Decision, Installed } from './decision.ts';
import type { Pacing } from './pacing.ts';
import { isDowngrade } from './version.ts';

// Where lifecycle-manager decides otherwise than Sluice.

/** lifecycle-manager knows no policy and no Rollout, but keeps to the windows. */
export function windowsOnly(pacing: Pacing): Pacing {
  return { ...pacing, policy: () => undefined, rollout: () => undefined };
}

export function withoutConsent(decision: Decision, installed: Map<string, Installed>): Decision {
  const { module, channel } = decision;
  const from = installed.get(module)?.version;
  if (decision.action !== 'set' || !from || !isDowngrade(from, decision.version)) return decision;
  const message = `${module} stays on ${from}: lifecycle-manager never installs a lower version`;
  const wanted = decision.version;
  return { module, channel, action: 'hold', state: 'Warning', reason: 'DowngradeHeld', message, wanted };
}

/**
 * lifecycle-manager gives a mandatory module to every Kyma, even a retired one, and uses a selector only for the modules
 * that a flag names.
 */
export function asTheyRead(catalogue: Catalogue): Catalogue {
  const plain = ({ metadata, spec, ...rest }: ModuleReleaseMeta): ModuleReleaseMeta => {
    const { [ANNOTATION.retire]: _, ...annotations } = metadata.annotations ?? {};
    return { ...rest, metadata: { ...metadata, annotations }, spec: spec && { ...spec, kymaSelector: undefined } };
  };
  return {
    ...catalogue,
    release: (module) => [catalogue.release(module) ?? []].flat().map(plain)[0],
    mandatoryReleases: () => catalogue.mandatoryReleases().map(plain),
  };
}
