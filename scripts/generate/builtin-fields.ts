import * as client from '@kubernetes/client-node';

type Model = { attributeTypeMap?: { baseName: string; type: string }[] };

const MODELS = client as unknown as Record<string, Model | undefined>;
/** The client has no type for a field that holds a schema or something else. */
const SCHEMA_FIELDS = ['items', 'additionalProperties', 'additionalItems'];

/** The kinds of the stable API versions. Secrets are left out, since Sluice refuses a stray field in one. */
function isKind(model: string): boolean {
  const fields = MODELS[model]?.attributeTypeMap ?? [];
  return (
    /^V\d[A-Z]/.test(model) &&
    model !== 'V1Secret' &&
    fields.some(({ baseName }) => baseName === 'kind') &&
    fields.some(({ type }) => type === 'V1ObjectMeta')
  );
}

/** For each type, its fields and the type of each: `Name` for one or a list, `{Name` for a map, and '' for any other. */
export function builtinFieldFiles(): Record<string, string> {
  const types: Record<string, Record<string, string>> = {};
  function visit(model: string): string {
    const attributes = MODELS[model]?.attributeTypeMap;
    if (!attributes) return '';
    if (model in types) return model;
    const fields: Record<string, string> = {};
    types[model] = fields;
    for (const { baseName, type } of attributes) {
      const isSchema = model === 'V1JSONSchemaProps' && SCHEMA_FIELDS.includes(baseName);
      const inner = visit(isSchema ? model : (/\w*V\d\w+/.exec(type)?.[0] ?? ''));
      fields[baseName] = inner && type.startsWith('{') ? `{${inner}` : inner;
    }
    return model;
  }
  for (const model of Object.keys(MODELS).filter(isKind).sort()) visit(model);
  return { 'src/api/generated/builtin-fields.json': `${JSON.stringify(types)}\n` };
}
