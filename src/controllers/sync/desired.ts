import { isKind } from '../../api/builtin.ts';
import { remember } from '../../api/collections.ts';
import { RELEASE, TEMPLATE } from '../../api/kinds.ts';
import { idOf } from '../../api/object.ts';
import { comparedPart, type Previous } from '../../checks/baseline.ts';
import type { Declared, DeclaredObject, Payload } from '../../config/declared.ts';
import { type Desired, desiredOf } from '../../deploy/model.ts';
import { releasedTemplates } from '../../release/followers.ts';
import { payloadSecrets } from '../../sources/payload-store.ts';

function templatesOf({ object }: DeclaredObject): string[] {
  if (!isKind(object, RELEASE)) return [];
  return releasedTemplates(object).map((name) => idOf({ ...TEMPLATE, namespace: object.metadata.namespace, name }));
}

/** Turns a declared state into what the deployer applies, redoing only the objects that are new to it. */
export class DesiredState {
  private readonly byObject = new WeakMap<DeclaredObject, Desired[]>();

  constructor(private readonly namespace: string) {}

  /** The declared objects, and the Secrets that store their payloads. */
  of(declared: Declared): Desired[] {
    const all = new Map<string, Desired>();
    for (const entry of declared.objects.values()) {
      for (const desired of remember(this.byObject, entry, () => this.expand(entry))) all.set(desired.id, desired);
    }
    return [...all.values()];
  }

  private expand(entry: DeclaredObject): Desired[] {
    const { id, object, hash, payloads } = entry;
    const secrets = payloads.flatMap((payload) => stored(payload, object.metadata.namespace ?? this.namespace));
    const compared = comparedPart(object);
    const memo: Previous | undefined = compared && { object: compared, hash };
    return [
      ...secrets,
      { id, object, hash, memo, needs: [...secrets.map((secret) => secret.id), ...templatesOf(entry)] },
    ];
  }
}

function stored(payload: Payload, namespace: string): Desired[] {
  return payloadSecrets(payload, namespace).map(desiredOf);
}
