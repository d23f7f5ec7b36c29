import { compile, type JSONSchema } from 'json-schema-to-typescript';
import { mapSchema, type Schema } from '../../src/api/schema.ts';
import { type NamedSchema, NOTICE } from './schemas.ts';

export async function typeFiles(schemas: NamedSchema[]): Promise<Record<string, string>> {
  // One object per title, or the compiler numbers the copies: Condition1, Condition2.
  const byTitle = new Map<unknown, Schema>();
  function shared(part: Schema): Schema {
    if (!part.title) return part;
    if (!byTitle.has(part.title)) byTitle.set(part.title, part);
    return byTitle.get(part.title) ?? part;
  }
  const anyOf = schemas.map((schema) => mapSchema(schema, shared)) as JSONSchema[];
  const text = await compile({ anyOf }, 'SchemaDocument', {
    bannerComment: `// ${NOTICE}`,
    style: { singleQuote: true, printWidth: 120 },
  });
  return { 'src/api/generated/types.ts': text };
}
