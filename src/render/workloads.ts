import type { KubeObject } from '../api/object.ts';
import type { FieldPath } from '../base/fields.ts';
import { valueAt, withValue } from '../base/fields.ts';
import { redact } from '../base/redact.ts';
import { oneLine } from '../base/text.ts';

// These edits equal lifecycle-manager's, field for field, so that no pod restarts when a module changes hands.

const POD = ['spec', 'template', 'spec'];
const PULL_SECRET_VARIABLE = 'SKR_IMG_PULL_SECRET';

function isEdited({ kind }: KubeObject): boolean {
  return kind === 'Deployment' || kind === 'StatefulSet';
}

function listAt(outer: unknown, path: FieldPath): unknown[] {
  const list = valueAt(outer, path);
  return Array.isArray(list) ? list : [];
}

function mapAt<T>(outer: T, path: FieldPath, change: (item: unknown) => unknown): T {
  const list = listAt(outer, path);
  return list.length > 0 ? withValue(outer, path, list.map(change)) : outer;
}

const MAX_REFERENCE = 1000;
const REFERENCE =
  /^(?:((?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?)\/)?((?:[a-z0-9._-]+\/)*)([a-z0-9][a-z0-9._-]*(?::\w[\w.-]*)?)(@[\w+.-]+:[\da-fA-F]{32,})?$/;

/** `key` is the image's last name and its tag, by which a mirror's reference is matched. `full` is Docker's long form. */
function parseImage(text: unknown): { key: string; full: string } | undefined {
  const found = typeof text === 'string' && text.length <= MAX_REFERENCE && REFERENCE.exec(text);
  if (!found) return undefined;
  const [, first = '', folders = '', key = '', digest = ''] = found;
  const hasHost = /[.:A-Z]/.test(first) || first === 'localhost';
  const host = hasHost && first !== 'index.docker.io' ? first : 'docker.io';
  const path = (hasHost || !first ? folders : `${first}/${folders}`) || (host === 'docker.io' ? 'library/' : '');
  return { key, full: `${host}/${path}${key}${digest}` };
}

/** Points containers' images, and variables that hold an image, at the given references of the same name and tag. */
export function withImages<T extends KubeObject>(objects: T[], images: string[]): T[] {
  const targets = images.map((image) => {
    const parsed = parseImage(image);
    if (!parsed) throw new Error(`its descriptor has "${oneLine(redact(image))}", which is no image reference`);
    return parsed;
  });
  function rewritten(outer: unknown, field: string): unknown {
    const key = parseImage(valueAt(outer, [field]))?.key;
    const target = targets.find((one) => one.key === key);
    return target ? withValue(outer, [field], target.full) : outer;
  }
  const inContainer = (container: unknown): unknown =>
    mapAt(rewritten(container, 'image'), ['env'], (variable) => rewritten(variable, 'value'));
  return objects.map((object) =>
    isEdited(object)
      ? mapAt(mapAt(object, [...POD, 'containers'], inContainer), [...POD, 'initContainers'], inContainer)
      : object,
  );
}

function appended<T>(outer: T, path: FieldPath, item: { name: string; value?: string }): T {
  const list = listAt(outer, path);
  return list.some((other) => valueAt(other, ['name']) === item.name) ? outer : withValue(outer, path, [...list, item]);
}

/** Attaches a pull Secret. A module's manager is also told its name, for the workloads that it creates. */
export function withPullSecret<T extends KubeObject>(object: T, name: string, isManager: boolean): T {
  if (!isEdited(object)) return object;
  const attached = appended(object, [...POD, 'imagePullSecrets'], { name });
  const tell = (container: unknown): unknown =>
    appended(container, ['env'], { name: PULL_SECRET_VARIABLE, value: name });
  return isManager ? mapAt(attached, [...POD, 'containers'], tell) : attached;
}
