import { isKind } from '../api/builtin.ts';
import { RELEASE, TEMPLATE } from '../api/kinds.ts';
import { idIn } from '../api/object.ts';
import { remember } from '../base/collections.ts';
import { memoOf } from '../checks/baseline.ts';
import type { Declared, DeclaredObject, Payload } from '../config/declared.ts';
import { type Desired, desiredOf } from '../deploy/model.ts';
import { holdsToken } from '../files/sops/tokens.ts';
import { payloadSecrets } from '../records/payloads.ts';
import { releasedTemplates } from '../release/followers.ts';
import { pacingNeeds } from './write-order.ts';

/** The objects of a commit, or of a working tree. */
export interface SyncContent {
  declared: Declared;
  desired: Desired[];
}

/** Marks an object that holds tokens. It stays declared, and is not applied until `Decryptor` has opened it. */
export function unlessSealed(item: Desired): Desired {
  return holdsToken(item.object) ? { ...item, secrets: [], aliases: [item.hash], marks: { apply: 'never' } } : item;
}

interface Expanded {
  object: Desired;
  secrets: Desired[];
}

function templatesOf({ object }: DeclaredObject): string[] {
  if (!isKind(object, RELEASE)) return [];
  return releasedTemplates(object).map((name) => idIn(TEMPLATE, name, object.metadata.namespace));
}

/** Turns a declared state into what the deployer applies. Objects seen in an earlier commit come from a cache. */
export class DesiredState {
  private readonly byObject = new WeakMap<DeclaredObject, Expanded>();

  constructor(private readonly namespace: string) {}

  /** The declared objects, and the Secrets that store their payloads. */
  of(declared: Declared): Desired[] {
    const [objects, secrets] = [[] as Desired[], new Map<string, Desired>()];
    const pacingOf = pacingNeeds(declared);
    for (const entry of declared.objects.values()) {
      const expanded = remember(this.byObject, entry, () => this.expand(entry, Boolean(declared.encrypted?.length)));
      const [{ object }, pacing] = [expanded, pacingOf(entry.object)];
      objects.push(pacing.length > 0 ? { ...object, needs: [...(object.needs ?? []), ...pacing] } : object);
      for (const secret of expanded.secrets) secrets.set(secret.id, secret);
    }
    return [...secrets.values(), ...objects];
  }

  private expand(entry: DeclaredObject, maybeSealed: boolean): Expanded {
    const { object, hash, payloads } = entry;
    const secrets = payloads.flatMap((payload) => stored(payload, object.metadata.namespace ?? this.namespace));
    const memo = memoOf(object, hash);
    const needs = [...secrets.map(({ id }) => id), ...templatesOf(entry)];
    const desired = Object.assign(desiredOf(object, hash), { memo, needs });
    return { secrets, object: maybeSealed ? unlessSealed(desired) : desired };
  }
}

function stored(payload: Payload, namespace: string): Desired[] {
  return payloadSecrets(payload, namespace).map((secret) => ({ ...desiredOf(secret), isShared: true }));
}
