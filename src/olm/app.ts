import { SECRET, type Secret } from '../api/builtin.ts';
import type { App, Extension, OwnerReference, PlanExecution } from '../api/generated/types.ts';
import { EXTENSION } from '../api/kinds.ts';
import { ANNOTATION, LABEL, LONGEST_LABEL_VALUE } from '../api/names.ts';
import type { KubeObject, Unstructured } from '../api/object.ts';
import { canonicalJson, hashOf } from '../base/hash.ts';
import { contentFiles, SECRET_BYTES } from './content-files.ts';

/** An Extension's name is used as a label value on its children. */
export function whyNameIsRefused({ metadata }: Extension): string | undefined {
  if (metadata.name.length <= LONGEST_LABEL_VALUE) return undefined;
  return `an Extension's name may have ${LONGEST_LABEL_VALUE} characters at most`;
}

export function ownedBy({ metadata: { name, uid = '' } }: Extension): OwnerReference[] {
  return [{ apiVersion: EXTENSION.apiVersion, kind: EXTENSION.kind, name, uid, controller: true }];
}

/** Secrets with a file per object. Their names hash their content, so new content raises the App's generation. */
export function contentSecrets({ metadata: { name, namespace } }: Extension, objects: Unstructured[]): Secret[] {
  const groups: Record<string, string>[] = [];
  let room = 0;
  for (const [key, bytes] of contentFiles(objects)) {
    if (bytes.length > room) {
      groups.unshift({});
      room = SECRET_BYTES;
    }
    Object.assign(groups[0] ?? {}, { [key]: bytes.toString('base64') });
    room -= bytes.length;
  }
  return groups.reverse().map((data) => ({
    ...SECRET,
    metadata: { namespace, name: `${name}-${hashOf(data)}`, labels: { [LABEL.extension]: name } },
    data,
  }));
}

function fetchOf(secrets: KubeObject[]): App['spec']['fetch'] {
  return [{ inline: { pathsFrom: secrets.map(({ metadata }) => ({ secretRef: { name: metadata.name } })) } }];
}

export function hasContent(app: App | undefined, secrets: KubeObject[]): boolean {
  return canonicalJson(app?.spec.fetch) === canonicalJson(fetchOf(secrets));
}

export function isAppOf(app: App | undefined, execution: PlanExecution): boolean {
  return app?.metadata.annotations?.[ANNOTATION.execution] === execution.metadata.uid;
}

/** An App that both kapp-controller and our own deployer can run. */
export function appFor(extension: Extension, execution: PlanExecution, secrets: KubeObject[]): App {
  const { name, namespace } = extension.metadata;
  return {
    apiVersion: 'kappctrl.k14s.io/v1alpha1',
    kind: 'App',
    metadata: {
      name,
      namespace,
      labels: { [LABEL.extension]: name },
      annotations: { [ANNOTATION.execution]: execution.metadata.uid ?? '' },
      ownerReferences: ownedBy(extension),
    },
    spec: {
      serviceAccountName: extension.spec.serviceAccountName,
      fetch: fetchOf(secrets),
      template: [{ ytt: {} }],
      deploy: [{ kapp: {} }],
    },
  };
}
