import { readdir } from 'node:fs/promises';
import { dereference } from '@apidevtools/json-schema-ref-parser';
import type { Schema } from '../../src/api/schema.ts';

export const NOTICE = 'Generated from schemas/ by `npm run generate`. Do not edit.';

export interface NamedSchema extends Schema {
  title: string;
  'x-sluice-crd'?: { plural: string; scope: string; shortNames?: string[]; printerColumns: unknown[] };
}

/** Every schema that describes a whole document, with its references resolved. */
export async function loadSchemas(): Promise<NamedSchema[]> {
  const names = (await readdir('schemas')).filter((name) => name.endsWith('.json') && name !== 'common.json').sort();
  return Promise.all(names.map((name) => dereference(`schemas/${name}`) as Promise<NamedSchema>));
}
