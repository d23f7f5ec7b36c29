import { serviceAccountUser } from '../api/builtin.ts';
import { APP, EXTENSION, MANIFEST } from '../api/kinds.ts';
import { groupOf, type KubeObject } from '../api/object.ts';
import { isRecord } from '../base/fields.ts';

/** The service account that `manifests/` installs. The overlays grant nothing to any other. */
const SHIPPED_ACCOUNT = 'sluice';

/** Only the message tells an RBAC denial from a quota's or an admission rule's, which are 403 too. */
const DENIAL = /User "([^"]+)" cannot (\w+) resource "([^"]+)" in API group "([^"]*)"/;

export const GRANT_LABEL = 'sluice.dev/aggregate-to-agent';

export function overlayAdvice(name: 'apps' | 'local-install' | 'takeover'): string {
  return `install the agent with the ${name} overlay (manifests/overlays/${name})`;
}

function adviceFor(object: KubeObject, resource: string, group: string): string | undefined {
  const spec = 'spec' in object && isRecord(object.spec) ? object.spec : {};
  if (object.kind === MANIFEST.kind) return spec.remote === false ? overlayAdvice('local-install') : undefined;
  const isAboutApps = [APP, EXTENSION].some(
    ({ kind, apiVersion }) => kind === object.kind || groupOf(apiVersion) === group,
  );
  if (isAboutApps || spec.serviceAccountName) return overlayAdvice('apps');
  return `grant the agent ${group ? `${resource}.${group}` : resource} in a ClusterRole labelled ${GRANT_LABEL}=true`;
}

/** Says how to grant a right that the agent lacked for this object. The advice goes first, since long messages are cut. */
export function withAdvice(agentNamespace: string, object: KubeObject, message: string): string {
  const [, user, verb, resource = '', group = ''] = DENIAL.exec(message) ?? [];
  // A Kyma repeats what its Manifests say, and an Extension what its App does.
  if (object.kind === 'Kyma' || message.includes('manifests/overlays/')) return message;
  if (verb === 'impersonate') return `${overlayAdvice('apps')}: ${message}`;
  const advice = user === serviceAccountUser(agentNamespace, SHIPPED_ACCOUNT) && adviceFor(object, resource, group);
  return advice ? `${advice}: ${message}` : message;
}
