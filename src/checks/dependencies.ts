import { isKind } from '../api/builtin.ts';
import type { ModuleTemplate } from '../api/generated/types.ts';
import { RELEASE, TEMPLATE } from '../api/kinds.ts';
import { REQUIRES_PREFIX } from '../api/names.ts';
import { groupBy } from '../base/collections.ts';
import type { FieldPath } from '../base/fields.ts';
import { listSome, messageOf } from '../base/text.ts';
import { type Declared, type DeclaredObject, declaredAt, declaredOfKind } from '../config/declared.ts';
import { parseVersionRange } from '../olm/ranges/version-range.ts';
import { MANDATORY, offersInForce } from '../release/channels.ts';
import { deadlockText, type Presences, playOut, type Transition, type Version } from '../release/dependency-order.ts';
import { fits, requirementsOf } from '../release/requires.ts';
import { isRetired } from '../release/resolve.ts';
import { identityOf } from '../release/template.ts';
import { error, type Raised, raise, warning } from './raised.ts';

const CODE = 'unmet-dependency';

type Template = DeclaredObject<ModuleTemplate>;

/** What one channel of a module hands out. */
interface Offer extends Version {
  namespace: string;
  module: string;
  channel: string;
  template: Template;
}

function fieldOf(other: string): FieldPath {
  return ['metadata', 'annotations', REQUIRES_PREFIX + other];
}

/** By namespace. Nothing where no template requires anything. */
function offersIn(declared: Declared): Map<string, Offer[]> {
  const templates = declaredOfKind(declared, TEMPLATE).map(({ object }) => object);
  if (!templates.some((template) => requirementsOf(template).size > 0)) return new Map();
  const releases = declaredOfKind(declared, RELEASE).map(({ object }) => object);
  const offers = offersInForce(releases, templates).flatMap(
    ({ namespace, module, channel, version, template: name, source }) => {
      const template = declaredAt(declared, TEMPLATE, name, namespace);
      return template && version && !(isKind(source, RELEASE) && isRetired(source))
        ? [{ namespace, module, channel, version, template, requires: requirementsOf(template.object) }]
        : [];
    },
  );
  return groupBy(offers, ({ namespace }) => namespace);
}

/** For each channel, what a Kyma that follows it with every module gets. */
function channelsIn(offers: Offer[]): Map<string, Map<string, Offer>> {
  const [byChannel, views] = [groupBy(offers, ({ channel }) => channel), new Map<string, Map<string, Offer>>()];
  for (const [channel, own] of byChannel)
    views.set(channel, new Map([...(byChannel.get(MANDATORY) ?? []), ...own].map((offer) => [offer.module, offer])));
  return views;
}

function whyUnreadable(range: string): string | undefined {
  try {
    parseVersionRange(range);
    return undefined;
  } catch (cause) {
    return messageOf(cause);
  }
}

/** A key that is only nearly right would silently require nothing. */
const MISSPELT = /^(require[ds]?\.sluice\.dev|sluice\.dev\/require[ds]?)\b/i;

function checkAnnotations(template: Template): Raised[] {
  const { annotations = {}, name } = template.object.metadata;
  const misspelt = Object.keys(annotations).filter((key) => MISSPELT.test(key) && !key.startsWith(REQUIRES_PREFIX));
  const advice = `write ${REQUIRES_PREFIX}MODULE, with a range of versions as its value`;
  return [
    ...misspelt.map((key) =>
      raise(
        template,
        ['metadata', 'annotations', key],
        error('invalid-object', `unknown annotation ${key}: ${advice}`),
      ),
    ),
    ...[...requirementsOf(template.object)].flatMap(([other, range]) => {
      if (other === identityOf(template.object).module)
        return [raise(template, fieldOf(other), error(CODE, `${name} requires its own module`))];
      const why = whyUnreadable(range);
      return why ? [raise(template, fieldOf(other), error('invalid-range', why))] : [];
    }),
  ];
}

function versionsText(offers: Offer[], range: string): string {
  const hint = offers.some(({ version }) => version.includes('-') && fits(version.replace(/-.*/, ''), range));
  const versions = listSome(
    offers.map(({ channel, module, version }) => `${channel} has ${module} ${version}`),
    10,
  );
  return hint ? `${versions}: a range takes pre-releases only if a bound has one, as in >=1.0.0-0` : versions;
}

/** A Kyma can take the dependency from another channel, so it is enough that one fits where its own has none. */
function whyUnmet({ channel }: Offer, others: Offer[], range: string): string | undefined {
  const alongside = others.filter((other) => channel === MANDATORY || [channel, MANDATORY].includes(other.channel));
  const misfits = (alongside.length > 0 ? alongside : others).filter(({ version }) => !fits(version, range));
  return misfits.length > 0 && (alongside.length > 0 || misfits.length === others.length)
    ? versionsText(misfits, range)
    : undefined;
}

function checkFit(declared: Declared, offers: Offer[]): Raised[] {
  const byModule = groupBy(offers, ({ module }) => module);
  const hasTemplate = (namespace: string, module: string, range: string): boolean =>
    declaredOfKind(declared, TEMPLATE).some(({ object }) => {
      const identity = identityOf(object);
      return (
        object.metadata.namespace === namespace && identity.module === module && fits(identity.version ?? '', range)
      );
    });
  return offers.flatMap((offer) =>
    [...offer.requires].flatMap(([other, range]) => {
      const { namespace, module, channel, version, template } = offer;
      const others = byModule.get(other);
      if (other === module || whyUnreadable(range)) return [];
      const why = others ? whyUnmet(offer, others, range) : `no channel has ${other}`;
      const message = `${module} ${version} in ${channel} requires ${other} ${range}, but ${why}`;
      // A module with templates and no release can still be pinned.
      const isForPins =
        !others && !declaredAt(declared, RELEASE, other, namespace) && hasTemplate(namespace, other, range);
      return why ? [raise(template, fieldOf(other), (isForPins ? warning : error)(CODE, message))] : [];
    }),
  );
}

function cyclesIn(view: Map<string, Offer>): Offer[][] {
  const [cycles, done] = [[] as Offer[][], new Set<Offer>()];
  function visit(offer: Offer | undefined, path: Offer[]): void {
    if (offer && path.includes(offer)) cycles.push(path.slice(path.indexOf(offer)));
    if (!offer || done.has(offer)) return;
    done.add(offer);
    for (const other of offer.requires.keys()) if (other !== offer.module) visit(view.get(other), [...path, offer]);
  }
  for (const module of [...view.keys()].sort()) visit(view.get(module), []);
  return cycles;
}

function checkCycles(offers: Offer[]): Raised[] {
  // A module that lacks a channel comes from another, which is certain if all of its channels have one version.
  const sole = [...groupBy(offers, ({ module }) => module)].flatMap(([module, [first, ...rest]]) =>
    first && rest.every(({ version }) => version === first.version) ? [[module, first] as const] : [],
  );
  const views = Array.from(channelsIn(offers).values(), (view) => new Map([...sole, ...view]));
  return views.flatMap(cyclesIn).flatMap((cycle) =>
    cycle.map(({ template }, index) => {
      const round = [...cycle.slice(index), ...cycle.slice(0, index + 1)];
      const message = `these require each other, so none can be installed first: ${round.map(({ module, version }) => `${module} ${version}`).join(' → ')}`;
      return raise(template, fieldOf(round[1]?.module ?? ''), error(CODE, message));
    }),
  );
}

/** The versions of each channel fit together. */
export function checkDependencies(declared: Declared): Raised[] {
  const offers = declared.errors.length > 0 ? [] : [...offersIn(declared).values()];
  return [
    ...declaredOfKind(declared, TEMPLATE).flatMap(checkAnnotations),
    ...offers.flatMap((own) => [...checkFit(declared, own), ...checkCycles(own)]),
  ];
}

function deadlocksIn(channel: string, before: Map<string, Offer>, after: Map<string, Offer>, head: Declared): Raised[] {
  const runtime: Presences = new Map();
  for (const [module, { version, template, requires }] of before) {
    const now = head.objects.get(template.id) as Template | undefined;
    const isSame = now && identityOf(now.object).version === version;
    runtime.set(module, {
      versions: [{ version, requires: isSame ? requirementsOf(now.object) : requires }],
      isReady: true,
    });
  }
  const moves: Transition[] = [...after.values()].flatMap((to) =>
    before.get(to.module)?.version === to.version ? [] : [{ module: to.module, to }],
  );
  const isCycle = new Set(
    cyclesIn(after)
      .flat()
      .map(({ module }) => module),
  );
  return [...playOut(moves, runtime).left].flatMap(([module, impasse]) => {
    if (!impasse.isDeadlock || impasse.obstacle.kind === 'required' || isCycle.has(module)) return [];
    const finding = warning('dependency-deadlock', `in ${channel}, ${deadlockText(impasse, moves)}`);
    return [raise(after.get(module)?.template, fieldOf(impasse.obstacle.other), finding)];
  });
}

/** A runtime that has all of a channel's modules can get from the old versions to the new, one module at a time. */
export function checkDependencyMoves(base: Declared, head: Declared): Raised[] {
  const earlier = offersIn(base);
  return [...offersIn(head)].flatMap(([namespace, offers]) => {
    const before = channelsIn(earlier.get(namespace) ?? []);
    return [...channelsIn(offers)].flatMap(([channel, after]) =>
      deadlocksIn(channel, before.get(channel) ?? new Map(), after, head),
    );
  });
}
