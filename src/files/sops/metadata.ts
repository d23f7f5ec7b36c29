import { parseAllDocuments } from 'yaml';

/**
 * The documents of a file with every value as text. A file that is only a Secret's content may hold what no object can,
 * such as a number past 2^53, and SOPS's own field must still be found. Nothing if the text is not YAML.
 */
export function looseDocuments(text: string): unknown[] {
  try {
    const documents = parseAllDocuments(text, { schema: 'failsafe', uniqueKeys: false, logLevel: 'silent' });
    return documents.some(({ errors }) => errors.length > 0) ? [] : documents.map((document) => document.toJS());
  } catch {
    return [];
  }
}
