import { posix } from 'node:path';
import { isRecord } from '../base/fields.ts';
import type { YamlFile } from '../files/yaml/parse.ts';

const OBJECT_FIELD = /^(apiVersion|kind|metadata|spec|data|stringData|items)$/i;
/** Settings with YAML tags of their own, with a `kind` or a `spec`, or that are a list. */
const LOOKALIKES = /^\.(gitlab-ci|drone|pre-commit-hooks)\.ya?ml$/;

/**
 * Whether a hidden file, such as `.sops.yaml`, holds another tool's settings. A file that has any field of an object, or
 * that cannot be read, may be a damaged manifest, and to pass over that would delete its objects.
 */
export function isToolSettings(path: string, { text, documents, problems }: YamlFile): boolean {
  const name = posix.basename(path);
  if (!name.startsWith('.')) return false;
  if (LOOKALIKES.test(name) && text !== '' && !/\bapiVersion\b/.test(text.replace(/^[ \t].*/gm, ''))) return true;
  if (problems.length > 0) return false;
  return documents.every(({ value }) => isRecord(value) && !Object.keys(value).some((key) => OBJECT_FIELD.test(key)));
}
