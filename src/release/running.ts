import { type Component, conditionOf, currentReady, fine } from '../api/conditions.ts';
import type { Manifest } from '../api/generated/types.ts';
import { ANNOTATION, RECORD_CONDITION } from '../api/names.ts';
import { checkFormat } from '../base/format.ts';
import { canonicalJson } from '../base/hash.ts';
import { installationOf } from './installed.ts';

// A failed apply leaves objects of both versions, and a Deployment that does not roll out keeps its old pods. So a
// version stays in this record from its first write until another one is applied whole and has rolled out.

/** A version of which a runtime may run any part. */
export interface RunningVersion {
  version: string;
  images: string[];
  /** The version may have more images than these. */
  isIncomplete?: true;
}

const FORMAT = 1;
const MOST_VERSIONS = 100;
/** The CRDs allow a condition's message 32,768 characters. */
const MOST_CHARACTERS = 24_000;

function unknown(version: string): RunningVersion {
  return { version, images: [], isIncomplete: true };
}

/** Adds the versions that the list lacks, with unknown images. */
export function withVersions(running: RunningVersion[], versions: (string | undefined)[]): RunningVersion[] {
  const lacking = [...new Set(versions)].filter((version) => !running.some((one) => one.version === version));
  return [...running, ...lacking.flatMap((version) => (version ? [unknown(version)] : []))];
}

/** Adds a version that is about to be written. Earlier values of a chart may have given it other images. */
export function withWritten(running: RunningVersion[], written: RunningVersion, isChart: boolean): RunningVersion[] {
  const earlier = running.find(({ version }) => version === written.version);
  if (!earlier) return [...running, written];
  const images = [...new Set([...earlier.images, ...written.images])].sort();
  const merged = { ...written, images, isIncomplete: isChart ? earlier.isIncomplete : undefined };
  return running.map((one) => (one === earlier ? merged : one));
}

function recordOn(manifest: Manifest): RunningVersion[] | undefined {
  const type = RECORD_CONDITION.running;
  const text = conditionOf(manifest, type)?.message;
  if (!text) return undefined;
  const { format, versions }: { format: unknown; versions: RunningVersion[] } = JSON.parse(text);
  checkFormat(`condition ${type} of Manifest ${manifest.metadata.name}`, format, FORMAT);
  return versions;
}

/** What the Manifest's status says that its runtime may run. Oldest first. */
export function reportedOn(manifest: Manifest): RunningVersion[] {
  const { installed, applying } = installationOf(manifest);
  const recorded = recordOn(manifest);
  if (recorded) return withVersions(recorded, [installed, applying]);
  // An earlier release kept no record, and the first ones named no version at all.
  const ready = conditionOf(manifest, 'Ready');
  const previous = manifest.metadata.annotations?.[ANNOTATION.previousVersion];
  const wasApplied = conditionOf(manifest, 'Installed')?.status === 'True';
  const applied = installed ?? (wasApplied ? (currentReady(manifest) ? manifest.spec?.version : previous) : undefined);
  return withVersions([], [ready?.status === 'True' ? undefined : previous, applied, applying]);
}

/** `reportedOn`, and what may have been written since a status that is about an earlier spec. */
export function mayRunOn(manifest: Manifest): RunningVersion[] {
  const [reported, version] = [reportedOn(manifest), manifest.spec?.version];
  if (currentReady(manifest)) return reported;
  return withVersions(reported, [version]).map((one) =>
    one.version === version ? { ...one, isIncomplete: true } : one,
  );
}

/** If the images do not fit, those of the oldest versions become unknown. */
export function runningCondition(running: RunningVersion[]): Component {
  const versions = running.slice(-MOST_VERSIONS);
  const text = (): string => canonicalJson({ format: FORMAT, versions });
  for (const [index, { version }] of versions.entries())
    if (text().length > MOST_CHARACTERS) versions[index] = unknown(version);
  return fine(RECORD_CONDITION.running, 'Recorded', text());
}
