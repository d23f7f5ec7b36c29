import { asYaml } from '../../base/text.ts';

/** For a program to read. kustomize takes a text that starts with a brace for one JSON value, so each gets its marker. */
export function asDocuments(values: unknown[]): Buffer {
  return Buffer.from(values.map((value) => `---\n${asYaml(JSON.stringify(value))}\n`).join(''));
}

export function asValuesFile(values: unknown): Buffer {
  return Buffer.from(asYaml(JSON.stringify(values)));
}
