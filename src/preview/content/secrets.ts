import { isKind, SECRET } from '../../api/builtin.ts';
import type { Unstructured } from '../../api/object.ts';
import { lazy } from '../../base/collections.ts';
import { isRecord } from '../../base/fields.ts';
import { storedSettings } from '../../config/chart-storage.ts';
import { sendable } from '../../marks/sendable.ts';
import type { Secrets } from '../model.ts';
import type { Variant } from './model.ts';

const SECRET_NAME = /pass|pw|secret|token|key|cred|auth/i;

/** The strings below a field whose name suggests a secret. */
function likelySecrets(value: unknown, isSecret = false): string[] {
  if (typeof value === 'string') return isSecret ? [value] : [];
  if (Array.isArray(value)) return value.flatMap((item) => likelySecrets(item, isSecret));
  return isRecord(value)
    ? Object.entries(value).flatMap(([name, inner]) => likelySecrets(inner, SECRET_NAME.test(name)))
    : [];
}

/** Only a render shows which of a chart's values are secret, so a value that none has shown is not open. */
export function secretsIn(objects: Unstructured[], variants: Variant[]): Secrets {
  const encoded = objects.flatMap((object) =>
    isKind(object, SECRET) ? Object.values((sendable(object) as typeof object).data ?? {}) : [],
  );
  const whole = encoded.flatMap((value) => (value ? [value, Buffer.from(value, 'base64').toString()] : []));
  const secretText = whole.join('\n');
  const openText = lazy(() => JSON.stringify(objects.filter((object) => !isKind(object, SECRET))));
  const templates = new Set(variants.map(({ template }) => template));
  const settings = Array.from(templates, ({ payloads }) => storedSettings(payloads.flatMap((one) => one.objects)));
  const parts = likelySecrets(settings).filter((text) => text.length > 3 && secretText.includes(text));
  return {
    values: new Set([...whole, ...parts]),
    isOpen: (text) => !secretText.includes(text) && openText().includes(JSON.stringify(text).slice(1, -1)),
  };
}
