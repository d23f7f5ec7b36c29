import type { TypeMeta } from '../api/object.ts';

export function throwMissing({ kind }: TypeMeta, namespace: string, name: string): never {
  throw new Error(`there is no ${kind} ${name} in namespace ${namespace}: name another with --namespace`);
}
