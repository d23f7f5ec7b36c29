import { isKind } from '../api/builtin.ts';
import type {
  GitSyncSpec,
  Kyma,
  ModuleReleaseMeta,
  ModuleTemplate,
  PruneLimit,
  Rollout,
} from '../api/generated/types.ts';
import { APP, EXTENSION, GIT_SYNC, KYMA, RELEASE, TEMPLATE } from '../api/kinds.ts';
import { idIn, idOf, type KubeObject, refOf } from '../api/object.ts';
import { count, number } from '../base/text.ts';
import { whyGuarded } from '../marks/deleting.ts';
import { channelsOf, MANDATORY, offersOf } from '../release/channels.ts';
import { asItsManagerSees } from '../release/choice.ts';
import { followTerms, releasedTemplates } from '../release/followers.ts';

/** Why the deletes look like an accident, if they do. */
function massDelete({ objects: read, unread = 0, kept, added, limit }: Deletes): string | undefined {
  if (limit === 'none') return undefined;
  const [deletes, { objects = 10, percent = 20 }] = [read.length + unread, limit];
  // Renaming the only object is no accident.
  if (deletes > 0 && kept === 0 && (added === 0 || deletes > 1)) return 'the commit deletes everything';
  const isOver = deletes > objects && deletes * 100 > percent * (deletes + kept);
  return isOver ? `the commit deletes ${number(deletes)} of ${count(deletes + kept, 'object')}` : undefined;
}

/** `2 deletes`, or `2 deletes and 1 adoption`. */
export function countHeld(total: number, adoptions = 0): string {
  const parts = [
    total > adoptions && count(total - adoptions, 'delete'),
    adoptions > 0 && count(adoptions, 'adoption'),
  ];
  return parts.filter(Boolean).join(' and ');
}

/** What the fleet uses of the catalogue. */
export class Usage {
  private readonly counts = new Map<string, number>();

  addKyma(kyma: Kyma): void {
    for (const term of followTerms(asItsManagerSees(kyma))) this.add(kyma.metadata.namespace, term);
  }

  addInstalled(namespace: string | undefined, template: string): void {
    this.add(namespace, `installed ${template}`);
  }

  addRollout({ metadata, spec }: Rollout): void {
    for (const version of [spec.version, spec.lastGoodVersion])
      this.add(metadata.namespace, `rollout ${spec.module}-${version}`);
  }

  followers(namespace: string | undefined, module: string, channel?: string): number {
    return this.counts.get(`${namespace} ${channel ? `channel ${module} ${channel}` : `module ${module}`}`) ?? 0;
  }

  users(namespace: string | undefined, template: string, how: 'pin' | 'installed' | 'rollout'): number {
    return this.counts.get(`${namespace} ${how} ${template}`) ?? 0;
  }

  private add(namespace: string | undefined, term: string): void {
    this.counts.set(`${namespace} ${term}`, (this.counts.get(`${namespace} ${term}`) ?? 0) + 1);
  }
}

function inUse(amount: number, verb: string): string | undefined {
  return amount > 0 ? `${count(amount, 'Kyma')} ${amount === 1 ? `${verb}s` : verb} it` : undefined;
}

/** The channel that a template of the older form hands out, or the module of a release. */
function claimOf(object: KubeObject): string | undefined {
  const { namespace, name } = object.metadata;
  if (isKind(object, RELEASE)) return `${namespace} ${name}`;
  return offersOf(object).map(({ module, channel }) => `${namespace} ${module} ${channel}`)[0];
}

function whyTemplateNeeded(template: ModuleTemplate, usage: Usage, claims: ReadonlySet<unknown>): string | undefined {
  const [{ namespace, name }, { module = '', channel } = {}] = [template.metadata, offersOf(template)[0]];
  // Do not hold a replaced template: beside its successor it makes the channel ambiguous, so no Kyma could upgrade.
  if (channel && claims.has(claimOf(template))) return undefined;
  const isFollowed = channel && !claims.has(`${namespace} ${module}`);
  return (
    inUse(usage.users(namespace, name, 'installed'), 'run') ??
    inUse(isFollowed ? usage.followers(namespace, module, channel) : 0, 'follow') ??
    inUse(usage.users(namespace, name, 'pin'), 'pin') ??
    (usage.users(namespace, name, 'rollout') > 0 ? 'a Rollout may need it to roll back' : undefined)
  );
}

function whyNeeded(object: KubeObject, usage: Usage, claims: ReadonlySet<unknown>): string | undefined {
  const { namespace, name } = object.metadata;
  if (isKind(object, KYMA)) return 'deleting a Kyma uninstalls its modules';
  if (isKind(object, EXTENSION)) return 'deleting an Extension uninstalls its operator';
  if (isKind(object, APP) && !object.spec?.noopDelete) return 'deleting an App deletes its objects';
  if (isKind(object, GIT_SYNC) && object.spec.deletionPolicy === 'Delete')
    return 'deleting this GitSync deletes its objects';
  if (isKind(object, RELEASE))
    return object.spec?.mandatory ? 'it is a mandatory release' : inUse(usage.followers(namespace, name), 'follow');
  return isKind(object, TEMPLATE) ? whyTemplateNeeded(object, usage, claims) : undefined;
}

/** The channels that a release is about to lose while Kymas follow them, and why each must stay. */
export function heldChannels(
  before: ModuleReleaseMeta,
  after: ModuleReleaseMeta,
  usage: Usage,
): { channel: string; version: string; reason: string }[] {
  if (after.spec?.mandatory) return [];
  const kept = channelsOf(after);
  return [...channelsOf(before)].flatMap(([channel, version]) => {
    const reason =
      channel !== MANDATORY &&
      !kept.has(channel) &&
      inUse(usage.followers(before.metadata.namespace, before.metadata.name, channel), 'follow');
    return reason ? [{ channel, version, reason }] : [];
  });
}

/** `objects` are the commit's, and `releases` stay despite the commit. */
type Staying = { objects: KubeObject[]; releases?: ModuleReleaseMeta[] };

/** Why the fleet holds each delete, by id. */
export function fleetHolds(deletes: KubeObject[], usage: Usage, staying: Staying): Map<string, string> {
  const holds = new Map<string, string>();
  const releases = [...(staying.releases ?? [])];
  const claims = new Set([...staying.objects, ...releases].map(claimOf));
  for (const object of deletes) {
    const reason = whyNeeded(object, usage, claims);
    if (reason) holds.set(idOf(refOf(object)), reason);
    if (reason && isKind(object, RELEASE)) releases.push(object);
  }
  const pointedAt = new Set(
    releases.flatMap((release) =>
      releasedTemplates(release).map((name) => idIn(TEMPLATE, name, release.metadata.namespace)),
    ),
  );
  for (const id of deletes.map((object) => idOf(refOf(object))))
    if (pointedAt.has(id) && !holds.has(id)) holds.set(id, 'a release that stays points at it');
  return holds;
}

export interface Deletes {
  /** Excludes objects that a keep mark protects. */
  objects: KubeObject[];
  /** How many more objects to delete could not be read. */
  unread?: number;
  /** How many of the earlier objects stay. */
  kept: number;
  added: number;
  /** `none` when deleting everything is what was asked for. */
  limit: PruneLimit | 'none';
  usage: Usage;
  staying: Staying;
}

/** The reason to hold each delete, by its id, and the reason to hold them all. The preview and sync both ask this. */
export function holdsOf(deletes: Deletes): { own: Map<string, string>; all?: string } {
  const { objects, usage, staying } = deletes;
  const own = fleetHolds(objects, usage, staying);
  for (const object of objects) {
    const reason = whyGuarded(object);
    if (reason) own.set(idOf(refOf(object)), reason);
  }
  return { own, all: massDelete(deletes) };
}

export type PruneSettings = Pick<GitSyncSpec, 'prune' | 'pruneLimit'>;

/**
 * The limit on a commit's deletes; undefined if pruning is off. A commit that declares its own GitSync is judged by the
 * new settings. Otherwise a commit that turns `prune` off would still delete the objects that it drops.
 */
export function pruneLimitOf(current: PruneSettings = {}, declared: PruneSettings = {}): PruneLimit | undefined {
  return (declared.prune ?? current.prune) === false ? undefined : { ...current.pruneLimit, ...declared.pruneLimit };
}
