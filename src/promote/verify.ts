import type { ModuleReleaseMeta } from '../api/generated/types.ts';
import { ANNOTATION } from '../api/names.ts';
import { describe, refOf } from '../api/object.ts';
import { canonicalJson } from '../base/hash.ts';
import type { Declared, DeclaredObject } from '../config/declared.ts';
import { channelsOf, consentsOf } from '../release/channels.ts';
import type { Promotion, Release } from './edit.ts';

/** A key for comparing releases, with these channels and consents in place of the release's own. */
function meaning(object: ModuleReleaseMeta, channels = channelsOf(object), consents = consentsOf(object)): string {
  const annotations = { ...object.metadata.annotations, [ANNOTATION.allowDowngrade]: consents };
  const spec = { ...object.spec, channels: [...channels], mandatory: Boolean(object.spec?.mandatory) };
  return canonicalJson({ ...object, metadata: { ...object.metadata, annotations }, spec });
}

function otherChange(
  before: Declared,
  after: Declared,
  isMeant: (object: DeclaredObject) => boolean,
): DeclaredObject | undefined {
  return [...before.objects.values(), ...after.objects.values()].find(
    (one) => before.objects.get(one.id)?.hash !== after.objects.get(one.id)?.hash && !isMeant(one),
  );
}

/** Fails unless the landscape reads the new file, and no object changes but those that are meant to. */
export function verifyAddition(
  before: Declared,
  after: Declared,
  file: string,
  isMeant: (object: DeclaredObject) => boolean,
): void {
  if (after.errors.length > 0) return;
  if (![...after.objects.values()].some((one) => one.file === file))
    throw new Error(
      `${after.path || 'the repository'} would not read ${file}: check its kustomizations and .sluiceignore`,
    );
  const other = otherChange(before, after, isMeant);
  if (other)
    throw new Error(
      `adding ${file} would also change ${describe(refOf(other.object))} of ${other.file}: add it by hand`,
    );
}

/** Fails unless the promotion is the whole difference between two states. */
export function verifyEdit(
  before: Declared,
  after: Declared,
  { release, channel, version, consents }: Promotion,
): void {
  const refusal = (what: string): Error =>
    new Error(
      `editing ${release.file} would ${what}, as happens with an anchor or an overlay's patch: edit it by hand`,
    );
  const other = otherChange(before, after, ({ id }) => id === release.id);
  if (other) throw refusal(`also change ${describe(refOf(other.object))}`);
  const edited = (after.objects.get(release.id) as Release | undefined)?.object;
  if (!edited || channelsOf(edited).get(channel) !== version) throw refusal(`not set ${channel} to ${version}`);
  if (meaning(edited) !== meaning(release.object, channelsOf(release.object).set(channel, version), consents))
    throw refusal(`change more than the version of ${channel}`);
}
