import { redact } from '../base/redact.ts';
import { cut, messageOf, toSecond } from '../base/text.ts';
import type { Condition } from './generated/types.ts';
import { RECORD_CONDITION } from './names.ts';
import type { KubeObject } from './object.ts';

/** How one part of an object is doing. `Unknown` means in progress, and `False` means that something is wrong. */
export type Component = Pick<Condition, 'type' | 'status' | 'reason' | 'message'>;

export interface WithConditions extends KubeObject {
  status?: { conditions?: Condition[] };
}

const MAX_MESSAGE = 2000;

export function fine(type: string, reason: string, message: string): Component {
  return { type, status: 'True', reason, message };
}

export function pending(type: string, reason: string, message: string): Component {
  return { type, status: 'Unknown', reason, message };
}

export function failed(type: string, reason: string, message: string): Component {
  return { type, status: 'False', reason, message };
}

/** Text that is safe to put in a status: no credentials, and not too long. */
export function statusText(message: string): string {
  return cut(redact(message), MAX_MESSAGE);
}

/** A record keeps to its own limit of size, and is not for a runtime's customer. */
export function isRecordCondition({ type }: Component): boolean {
  return type === RECORD_CONDITION.moves || type === RECORD_CONDITION.running;
}

/** `Ready` repeats the first failure, else the first component in progress, else the last one. */
export function sumUp(components: readonly Component[]): Component {
  const telling =
    components.find(({ status }) => status === 'False') ??
    components.find(({ status }) => status === 'Unknown') ??
    components.at(-1);
  return telling ? { ...telling, type: 'Ready' } : fine('Ready', 'Ready', '');
}

/** The object's whole list of conditions: these components, then `Ready`. Any other condition goes away. */
export function conditionsFor(
  object: WithConditions,
  components: readonly Component[],
  now: number,
  summed = components,
): Condition[] {
  const time = toSecond(now);
  return [...components, sumUp(summed)].map((component) => {
    const before = conditionOf(object, component.type);
    return {
      ...component,
      message: isRecordCondition(component) ? component.message : statusText(component.message),
      observedGeneration: object.metadata.generation,
      lastTransitionTime: before?.status === component.status ? before.lastTransitionTime : time,
    };
  });
}

export function conditionOf(object: WithConditions, type: string): Condition | undefined {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

/** The `Ready` condition, but only if it speaks of the object's current generation. */
export function currentReady(object: WithConditions): Condition | undefined {
  const ready = conditionOf(object, 'Ready');
  return ready?.observedGeneration === object.metadata.generation ? ready : undefined;
}

/** Something that stops a pass and belongs in the object's status. */
export class ConditionError extends Error {
  constructor(
    readonly reason: string,
    cause: unknown,
  ) {
    super(messageOf(cause));
  }
}
