import { sameKind } from '../api/builtin.ts';
import { EXTENSION, KYMA } from '../api/kinds.ts';
import { LONGEST_LABEL_VALUE } from '../api/names.ts';
import { cut } from '../base/text.ts';
import type { Item } from '../files/objects/read.ts';
import type { Problem } from '../files/problem.ts';

const SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** The controllers find what belongs to an object of these kinds by a label that holds its name. */
const NAMED_IN_LABELS = [KYMA, EXTENSION];

function brokenRule({ object }: Item): string | undefined {
  const { name } = object.metadata;
  if (!SUBDOMAIN.test(name))
    return 'a name is lower-case letters, digits, hyphens and dots, and each part between dots starts and ends with a letter or digit';
  return name.length > LONGEST_LABEL_VALUE && NAMED_IN_LABELS.some((kind) => sameKind(kind, object))
    ? `it has ${name.length} characters, and the limit for kind ${object.kind} is ${LONGEST_LABEL_VALUE}, since the name becomes a label's value`
    : undefined;
}

/** For a custom resource. Some built-in kinds, such as ClusterRole, allow more. */
export function nameProblems(item: Item): Problem[] {
  const [rule, path] = [brokenRule(item), ['metadata', 'name']];
  if (!rule) return [];
  const message = `metadata.name is "${cut(item.object.metadata.name, 80)}": ${rule}`;
  return [{ code: 'invalid-object', message, line: item.locate(path).line, path }];
}
