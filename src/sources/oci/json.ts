import { isRecord } from '../../api/object.ts';

/** The parser's own message is dropped, because it quotes the text, which may be a secret. */
export function jsonObject(text: string | Buffer, what: string): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(text.toString().trim());
    if (isRecord(value)) return value;
  } catch {
    // Reported below.
  }
  throw new Error(`${what} is not a JSON object`);
}
