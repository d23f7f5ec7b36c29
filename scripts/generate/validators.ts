import { Ajv } from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { mapSchema, type Schema } from '../../src/api/schema.ts';
import { KEYWORDS } from '../../src/files/schema/keywords.ts';
import { type NamedSchema, NOTICE } from './schemas.ts';

function withoutProse({ description, 'x-sluice-crd': crd, ...rest }: Schema): Schema {
  return rest;
}

/** AnyObject checks every object's metadata, and status is dropped from what is read, so a kind checks neither. */
function declarablePart(schema: NamedSchema): Schema {
  if (!schema['x-sluice-crd']) return schema;
  return { ...schema, properties: { ...schema.properties, metadata: {}, status: {} } };
}

export function validatorFiles(schemas: NamedSchema[]): Record<string, string> {
  const ajv = new Ajv({
    code: { source: true, esm: true },
    allErrors: true,
    verbose: true,
    strict: false,
    keywords: KEYWORDS,
    formats: { uri: /^[a-z][a-z0-9+.-]*:\S+$/i, 'date-time': true },
  });
  const objects = schemas.filter(
    (schema) => schema.properties?.kind || ['ChartOverride', 'ModuleConfig'].includes(schema.title ?? ''),
  );
  for (const schema of objects) ajv.addSchema(mapSchema(declarablePart(schema), withoutProse), schema.title);
  const code = standaloneCode(ajv, Object.fromEntries(objects.map(({ title }) => [title, title])))
    // Even in ESM mode, ajv loads its string-length helper with require().
    .replaceAll('require("ajv/dist/runtime/ucs2length").default', '((text) => [...text].length)');
  const declarations = objects.map(({ title }) => `export const ${title}: ValidateFunction;\n`).join('');
  return {
    'src/api/generated/validators.js': `// ${NOTICE}\n${code}\n`,
    'src/api/generated/validators.d.ts': `// ${NOTICE}\nimport type { ValidateFunction } from 'ajv';\n\n${declarations}`,
  };
}
