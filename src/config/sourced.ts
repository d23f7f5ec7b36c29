import type { Finding } from '../api/generated/types.ts';
import { groupKind } from '../api/object.ts';
import type { ParsedFile } from '../files/objects/parsed-file.ts';
import type { Item } from '../files/objects/read.ts';
import { inFile } from '../files/problem.ts';
import type { EncryptedFile } from '../files/sops/encrypted.ts';
import { encryptedYaml, isEncrypted } from '../files/sops/encrypted.ts';
import { type HealthExpression, healthExpressions } from './health-rules.ts';
import { type PayloadLink, payloadLinks } from './payloads.ts';
import { isToolSettings } from './tool-settings.ts';

/** An object, the file that it came from, and the namespace that an overlay gave it. */
export interface Sourced {
  item: Item;
  file: string;
  namespace?: string;
  /** The object's `groupKind`. This field and those below are computed once, and reused by later reads. */
  kind: string;
  links: PayloadLink[];
  expressions: HealthExpression[];
}

/** What a file or a kustomization holds. */
export interface Loaded {
  objects: Sourced[];
  findings: Finding[];
  /** The files that have errors. A file without `text` was unreadable, and may declare any object. */
  broken: { file: string; text?: string }[];
  /** For what kustomize built, all the files that it was given. */
  inputs?: string[];
  /** The files whose values the objects hold tokens for. */
  encrypted?: EncryptedFile[];
}

export function sourced(item: Item, file: string): Sourced {
  return {
    item,
    file,
    kind: groupKind(item.object),
    links: payloadLinks(item.object),
    expressions: healthExpressions(item.object),
  };
}

// A cache only: a commit that changes one file must not rebuild the objects of all the others.
const LOADED = new WeakMap<ParsedFile, Loaded & { path: string; isInOverlay: boolean }>();

/** What a blob holds as the file at this path. */
export function loadedAt(file: ParsedFile, path: string, isInOverlay: boolean): Loaded {
  const known = LOADED.get(file);
  if (known?.path === path && known.isInOverlay === isInOverlay) return known;
  if (!isInOverlay && isToolSettings(path, file.parse())) return { objects: [], findings: [], broken: [] };
  const { items, problems } = isInOverlay ? file.kustomizeObjects : file.objects;
  const loaded = {
    path,
    isInOverlay,
    objects: items.map((item) => sourced(item, path)),
    findings: problems.map((problem) => inFile(path, problem)),
    encrypted: isEncrypted(file.parse()) ? [encryptedYaml(path, file.parse())] : undefined,
    broken: problems.length > 0 ? [{ file: path, text: file.parse().text || undefined }] : [],
  };
  LOADED.set(file, loaded);
  return loaded;
}
