import { isMap, isScalar, isSeq, LineCounter } from 'yaml';
import type { ModuleReleaseMeta } from '../api/generated/types.ts';
import { RELEASE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import type { DeclaredObject } from '../config/declared.ts';
import { syntaxTrees } from '../files/yaml/syntax.ts';
import { toText } from '../files/yaml/text.ts';
import { channelsOf, consentsOf } from '../release/channels.ts';
import { addField, addItem, addMapping, removeField, replaceScalar } from './collections.ts';
import { fieldOf, type Mapping, objectsIn, textOf } from './layout.ts';
import { type Splice, spliceBytes } from './splice.ts';

export type Release = DeclaredObject<ModuleReleaseMeta>;

/** What a release is to say after a promotion. */
export interface Promotion {
  release: Release;
  channel: string;
  version: string;
  /** The downgrade consents of all channels. */
  consents: string[];
}

/** One edit of the release's YAML. Undefined if the field to change is not written literally there. */
type Step = (text: string, root: Mapping) => Splice[] | undefined;

function findMapping(text: string, { metadata }: ModuleReleaseMeta): Mapping | undefined {
  const meta = (node: Mapping, name: string): string | undefined => textOf(fieldOf(node, 'metadata')?.value, name);
  const named = Array.from(syntaxTrees(text, new LineCounter()), ({ contents }) => objectsIn(contents, RELEASE.kind))
    .flat()
    .filter((node) => [meta(node, 'name'), textOf(fieldOf(node, 'spec')?.value, 'moduleName')].includes(metadata.name));
  const inNamespace = (namespace?: string): Mapping | undefined =>
    named.find((node) => meta(node, 'namespace') === namespace);
  return inNamespace(metadata.namespace) ?? inNamespace(undefined) ?? named[0];
}

function setVersion({ release: { object }, channel, version }: Promotion): Step {
  return (text, root) => {
    const spec = fieldOf(root, 'spec')?.value;
    const list = fieldOf(spec, 'channels')?.value;
    const entries = isSeq(list) ? list.items : [];
    if (!channelsOf(object).has(channel))
      return isSeq(list) ? addItem(text, list, { channel, version }, fieldOf(spec, 'moduleName')) : undefined;
    const entry = object.spec?.mandatory
      ? fieldOf(spec, 'mandatory')?.value
      : entries.find((item) => textOf(item, 'channel') === channel);
    const node = fieldOf(entry, 'version')?.value;
    return isScalar(node) ? [replaceScalar(text, node, version)] : undefined;
  };
}

const dropEmptyAnnotations: Step = (text, root) => {
  const metadata = fieldOf(root, 'metadata')?.value;
  const field = fieldOf(metadata, 'annotations');
  const isEmpty = isMap(field?.value) ? field.value.items.length === 0 : isScalar(field?.value);
  return isMap(metadata) && field && isEmpty ? removeField(text, metadata, field) : [];
};

function setConsent(value: string): Step {
  return (text, root) => {
    const metadata = fieldOf(root, 'metadata')?.value;
    if (!isMap(metadata)) return undefined;
    const annotations = fieldOf(metadata, 'annotations')?.value;
    const entry: [string, string] = [ANNOTATION.allowDowngrade, value];
    if (!annotations) return addMapping(text, { parent: root, map: metadata }, 'annotations', entry);
    if (!isMap(annotations)) return undefined;
    const field = fieldOf(annotations, ANNOTATION.allowDowngrade);
    if (!field) return addField(text, annotations, entry, annotations.items.at(-1));
    if (!value) return removeField(text, annotations, field);
    return isScalar(field.value) ? [replaceScalar(text, field.value, value)] : undefined;
  };
}

function stepsOf(promotion: Promotion): Step[] {
  const consent = promotion.consents.join(',');
  if (consent === consentsOf(promotion.release.object).join(',')) return [setVersion(promotion)];
  return consent
    ? [setVersion(promotion), dropEmptyAnnotations, setConsent(consent)]
    : [setVersion(promotion), setConsent(''), dropEmptyAnnotations];
}

/** The release's file after the promotion. Only parsing it again shows that no other value depends on the edit. */
export function editRelease(bytes: Uint8Array, promotion: Promotion): Uint8Array {
  const { release, channel } = promotion;
  return stepsOf(promotion).reduce((current, step) => {
    const text = toText(current);
    const root = findMapping(text, release.object);
    const splices = root && step(text, root);
    if (splices) return spliceBytes(current, splices);
    throw new Error(
      `the version or the consent of ${channel} is not written out in ${release.file}, but comes from an alias, a merge key or an overlay's patch: write it out, or edit it by hand`,
    );
  }, bytes);
}
