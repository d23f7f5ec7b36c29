import { isKind, SECRET } from '../api/builtin.ts';
import type { KubeObject } from '../api/object.ts';
import { redact } from '../base/redact.ts';
import { listSome, messageOf } from '../base/text.ts';
import { ApiError } from '../kube/errors.ts';
import { sendable } from '../marks/sendable.ts';

/** RBAC's refusals and the answers that are about the request, not the object, quote no field. */
const HARMLESS = /^[^:]* is forbidden: User "[^"]*" cannot \w+ resource|^namespaces "[^"]*" not found$/;
/** Who has refused. The pruner looks for these words, to tell whether a dropped object is in the way. */
const REFUSER =
  /webhook "[^"]*"|ValidatingAdmissionPolicy '[^']*'( with binding '[^']*')?|already allocated|exceeded quota/;

const REASONS = new Map([
  ['FieldValueRequired', 'is missing'],
  ['FieldValueNotSupported', 'has an unsupported value'],
  ['FieldValueDuplicate', 'is a duplicate'],
  ['FieldValueForbidden', 'is forbidden'],
  ['FieldValueTooLong', 'is too long'],
  ['FieldValueTypeInvalid', 'has the wrong type'],
]);

/** The server quotes old and new values, whole or in part and escaped in several ways, so none of its text is safe. */
function withoutValues({ code, message, causes }: ApiError): string {
  if (HARMLESS.test(message)) return message;
  const fields = causes.flatMap(({ field, reason = '' }) =>
    field && field !== '<nil>' ? [`${field} ${REASONS.get(reason) ?? 'is invalid'}`] : [],
  );
  const unknown = /(\.[\w.]+)(?=: (field not declared in schema|expected))/.exec(message)?.[1];
  const details = [
    listSome([...new Set(fields)], 3) || (unknown && `${unknown} is unknown, or has the wrong type`),
    REFUSER.exec(message)?.[0],
  ];
  return [`the server answered HTTP ${code}, in words that may quote a secret`, ...details].filter(Boolean).join(': ');
}

/** Why an object was refused, without a Secret's values. For an object with `secrets`, the server's words are left out. */
export function refusalOf(object: KubeObject, error: unknown, secrets?: string[]): string {
  if (secrets && error instanceof ApiError) return redact(withoutValues(error), secrets);
  const sent = sendable(object);
  const values = isKind(sent, SECRET) ? Object.values(sent.data ?? {}) : [];
  if (values.length === 0 && !secrets) return messageOf(error);
  return redact(messageOf(error), [
    ...(secrets ?? []),
    ...values.flatMap((value) => [value, Buffer.from(value ?? '', 'base64').toString()]),
  ]);
}
