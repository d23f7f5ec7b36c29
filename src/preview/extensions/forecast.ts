import type { Impact } from '../../api/generated/types.ts';
import { CATALOG, EXTENSION } from '../../api/kinds.ts';
import type { Raised } from '../../checks/raised.ts';
import { catalogScope, catalogsIn, channelHeads, type RepoCatalogs } from '../../config/catalogs.ts';
import { type Declared, declaredOfKind } from '../../config/declared.ts';
import type { ResolveOptions } from '../../olm/resolve.ts';
import { type Move, movesBetween } from '../../release/channels.ts';
import type { ContentPair } from '../content/model.ts';
import { extensionMembers } from '../fleet.ts';
import type { FleetExport } from '../fleet-export.ts';
import { versionCounts } from '../impact.ts';
import type { VersionCount } from '../model.ts';
import { extensionPairs } from './content.ts';
import { notesOnUnchecked, predictionFindings } from './findings.ts';
import { directionOf, extensionHoldings, extensionImpact } from './impact.ts';
import { predictionOf } from './simulate.ts';
import { UpgradePlanner } from './upgrade-path.ts';

/** What a snapshot or a cluster, and the agent's flags, add to the repo. */
type LiveExtensions = ResolveOptions & Partial<Pick<FleetExport, 'extensions' | 'catalogs'>>;

/** The part of a preview that is about Catalogs and Extensions. */
export interface Forecast {
  moves: Move[];
  impact: Impact[];
  content: ContentPair[];
  findings: Raised[];
  size: number;
  versions: VersionCount[];
}

function headMoves(base: RepoCatalogs, head: RepoCatalogs): Move[] {
  const unread = new Set([...base.unread, ...head.unread].map(catalogScope));
  return movesBetween(channelHeads(base), channelHeads(head))
    .filter(({ namespace }) => !unread.has(namespace))
    .map((move) => (move.from && move.to ? { ...move, type: directionOf(move.from, move.to) } : move));
}

function fingerprint(declared: Declared): string {
  const entries = [...declaredOfKind(declared, CATALOG), ...declaredOfKind(declared, EXTENSION)];
  return entries
    .map(({ hash }) => hash)
    .sort()
    .join();
}

export function forecast(base: Declared, head: Declared, live: LiveExtensions, isChange = true): Forecast {
  const [before, after] = [catalogsIn(base), catalogsIn(head)];
  const catalogs = [base, head].flatMap((declared) => declaredOfKind(declared, CATALOG));
  const inRepo = new Set(catalogs.map(({ object }) => object.metadata.name));
  const onlyLive = (live.catalogs ?? []).filter((name) => !inRepo.has(name));
  const unread = [...new Set([...before.unread, ...after.unread, ...onlyLive])].sort();
  const isPartial = unread.length > 0 || (inRepo.size === 0 && !live.catalogs);
  const forecasters = { base: new UpgradePlanner(before, live), head: new UpgradePlanner(after, live), isPartial };
  const members = extensionMembers(base, head, live.extensions ?? []);
  const isTouched = fingerprint(base) !== fingerprint(head);
  const predictions = members
    .filter(({ declared }) => declared || isTouched)
    .flatMap((member) => predictionOf(member, forecasters));
  return {
    moves: headMoves(before, after),
    impact: extensionImpact(predictions),
    content: isTouched && isChange ? predictions.flatMap((prediction) => extensionPairs(prediction, forecasters)) : [],
    findings: [
      ...predictions.flatMap((prediction) => predictionFindings(prediction, forecasters.head, isChange && !isPartial)),
      ...(isTouched && (isChange || predictions.length > 0) ? notesOnUnchecked(predictions, unread) : []),
    ],
    size: members.length,
    versions: isTouched
      ? versionCounts(extensionHoldings(predictions)).map((it) => ({ ...it, kind: EXTENSION.kind }))
      : [],
  };
}

/** What a first install of each declared Extension would meet. */
export function firstInstallFindings(declared: Declared): Raised[] {
  return forecast({ ...declared, objects: new Map() }, declared, {}, false).findings;
}
