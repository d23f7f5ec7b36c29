import { RELEASE } from '../api/kinds.ts';
import { listSome } from '../base/text.ts';
import { type Declared, declaredOfKind } from '../config/declared.ts';
import { channelsOf, consentsOf, consentText, MANDATORY } from '../release/channels.ts';
import { direction } from '../release/version.ts';
import type { Promotion, Release } from './edit.ts';

/** The namespace matters only where the module has a release in several. */
export function findRelease(declared: Declared, module: string, namespace: string): Release | undefined {
  const named = declaredOfKind(declared, RELEASE).filter(({ object }) => object.metadata.name === module);
  const found = named.length === 1 ? named[0] : named.find(({ object }) => object.metadata.namespace === namespace);
  if (found || named.length === 0) return found;
  const namespaces = listSome(named.map(({ object }) => object.metadata.namespace ?? ''));
  throw new Error(`${module} has releases in ${namespaces}: choose one with --namespace`);
}

export function unknownModule(declared: Declared, module: string): Error {
  const names = declaredOfKind(declared, RELEASE).map(({ object }) => object.metadata.name);
  const hint = names.length > 0 ? `choose from ${listSome(names.sort(), 10)}` : 'check --repo and --path';
  return new Error(`there is no ModuleReleaseMeta ${module} in ${declared.path || 'the repository'}: ${hint}`);
}

export function versionToPromote(source: Declared, module: string, namespace: string, channel: string): string {
  const release = findRelease(source, module, namespace);
  if (!release) throw unknownModule(source, module);
  const { object, file } = release;
  const channels = channelsOf(object);
  const version = channels.get(channel);
  if (version !== undefined) return version;
  throw new Error(
    `${file} has no channel ${channel} to promote from: it has ${listSome([...channels.keys()]) || 'none'}`,
  );
}

/** The version that the promoted channel has in another state of the repository. */
function versionAt(state: Declared, { release, channel }: Pick<Promotion, 'release' | 'channel'>): string | undefined {
  return channelsOf((state.objects.get(release.id) as Release | undefined)?.object).get(channel);
}

function refuseOtherForm({ object }: Release, channel: string): void {
  const { name } = object.metadata;
  if (channelsOf(object).has(channel)) return;
  if (object.spec?.mandatory) throw new Error(`${name} is mandatory, so it has no channels: use --to ${MANDATORY}`);
  if (channel === MANDATORY)
    throw new Error(`${name} has channels, so it cannot have a mandatory version: name a channel with --to`);
}

/**
 * Undefined if the release needs no edit. `bases` are the states that the result will be compared with: a consent names
 * their versions, and not a version that was never committed.
 */
export function planPromotion(
  target: Omit<Promotion, 'consents'>,
  bases: Declared[],
  isRollback: boolean,
): Promotion | undefined {
  const { release, channel, version } = target;
  refuseOtherForm(release, channel);
  const given = consentsOf(release.object);
  const needed = (isRollback ? bases : []).flatMap((base) => {
    const from = versionAt(base, target);
    return from && direction(from, version) === 'downgrade' ? [consentText(channel, from, version)] : [];
  });
  if (channelsOf(release.object).get(channel) === version && needed.every((entry) => given.includes(entry)))
    return undefined;
  return { ...target, consents: [...given.filter((entry) => !entry.startsWith(`${channel}=`)), ...new Set(needed)] };
}
