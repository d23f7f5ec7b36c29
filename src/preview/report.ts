import type { Finding, ObjectChange, Report } from '../api/generated/types.ts';
import { refOf } from '../api/object.ts';
import { sortedBy } from '../api/text.ts';
import { findingsOf, isError } from '../checks/findings.ts';
import { assignmentsIn, type Declared, type DeclaredObject } from '../config/declared.ts';
import { asChange, movesBetween } from '../release/channels.ts';

export interface Revision {
  /** Null for the working tree. */
  commit: string | null;
  declared: Declared;
}

/** What cannot be read is not thereby deleted, so while there are errors, absent objects count as unchanged. */
function completed(head: Declared, base: Declared): Declared {
  return head.errors.length > 0 ? { ...head, objects: new Map([...base.objects, ...head.objects]) } : head;
}

function objectChanges(base: Declared, head: Declared): ObjectChange[] {
  const change = (action: ObjectChange['action'], { object, file }: DeclaredObject): ObjectChange => ({
    action,
    ...refOf(object),
    file,
  });
  const changes = [...head.objects.values()].flatMap((after) => {
    const before = base.objects.get(after.id);
    return before?.hash === after.hash ? [] : [change(before ? 'update' : 'create', after)];
  });
  for (const before of base.objects.values()) if (!head.objects.has(before.id)) changes.push(change('delete', before));
  return sortedBy(
    changes,
    ({ kind, namespace = '', name, apiVersion }) => `${kind} ${namespace} ${name} ${apiVersion}`,
  );
}

export function findingsOnly(findings: Finding[]): Report {
  return { base: null, head: null, changes: [], objects: [], findings, impact: [] };
}

export function compare(base: Revision, head: Revision): Report {
  const after = completed(head.declared, base.declared);
  return {
    base: base.commit,
    head: head.commit,
    changes: movesBetween(assignmentsIn(base.declared), assignmentsIn(after)).map(asChange),
    objects: objectChanges(base.declared, after),
    findings: findingsOf(head.declared),
    impact: [],
  };
}

/** 0 for no change, 1 for changes, 2 for errors. */
export function exitCodeOf({ findings, objects }: Report): 0 | 1 | 2 {
  if (findings.some(isError)) return 2;
  return objects.length > 0 ? 1 : 0;
}
