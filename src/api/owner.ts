import { ANNOTATION } from './names.ts';
import type { KubeObject } from './object.ts';

/** Whose inventory lists an object. */
export interface Owner {
  kind: string;
  namespace: string;
  name: string;
}

/** The deployer's mark, such as `GitSync/kcp-system/default`. */
export function ownerMark(kind: string, namespace: string | undefined, name: string): string {
  return `${kind}/${namespace}/${name}`;
}

export function parseOwner(mark = ''): Owner {
  const [kind = '', namespace = '', name = ''] = mark.split('/');
  return { kind, namespace, name };
}

export function markOn({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[ANNOTATION.owner];
}
