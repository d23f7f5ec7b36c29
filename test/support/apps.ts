import { APP } from '../../src/api/kinds.ts';
import { yaml } from './objects.ts';

export function inline(...objects) {
  return { inline: { paths: { 'all.yaml': yaml(...objects) } } };
}

export function app(name, fetch, spec = {}) {
  const steps = { fetch: [fetch].flat(), template: [{ ytt: {} }], deploy: [{ kapp: {} }] };
  return { ...APP, metadata: { name }, spec: { serviceAccountName: 'deployer', ...steps, ...spec } };
}
