import { crdsIn } from '../../api/builtin.ts';
import { groupKind, type ObjectRef, refOf, type Unstructured } from '../../api/object.ts';
import { groupBy } from '../../base/collections.ts';
import { type Fields, valueAt } from '../../base/fields.ts';
import { isCustomResource } from '../../health/custom-resources.ts';
import { repositoryOf } from './images.ts';
import { recordsAt, textsAt, wordOf } from './loose-fields.ts';
import type { Hazard } from './model.ts';
import type { Placed } from './objects.ts';
import { containersOf, podOf } from './pods.ts';

/** A pod, a container or a webhook, and what it may do beyond the usual. */
interface Holder {
  ref: ObjectRef;
  /** Empty for the pod as a whole. */
  part: string;
  privileges: string[];
  /** What it runs, by which a renamed one is known. */
  program?: string;
}

const HOST_FIELDS = { hostNetwork: "the host's network", hostPID: "the host's processes", hostIPC: "the host's IPC" };
/** Each of these is as good as a privileged container. */
const CAPABILITIES = /^(CAP_)?(ALL|SYS_ADMIN|SYS_MODULE)$/i;

function containerPrivileges(container: Fields): string[] {
  return [
    ...(valueAt(container, ['securityContext', 'privileged']) === true ? ['runs privileged'] : []),
    ...textsAt(container, 'securityContext', 'capabilities', 'add')
      .filter((name) => CAPABILITIES.test(name))
      .map((name) => `has capability ${name}`),
  ];
}

function hostPaths(pod: Fields | undefined): string[] {
  const mounts = containersOf(pod).flatMap((container) => recordsAt(container, 'volumeMounts'));
  return recordsAt(pod, 'volumes').flatMap(({ name, hostPath }) => {
    const path = wordOf(valueAt(hostPath, ['path']));
    const isWritable = mounts.some((mount) => mount.name === name && mount.readOnly !== true);
    return hostPath ? [`mounts the host path ${path}`, ...(isWritable ? [`can write to ${path}`] : [])] : [];
  });
}

function podHolders(object: Unstructured): Holder[] {
  const [ref, pod] = [refOf(object), podOf(object)];
  const shared = Object.entries(HOST_FIELDS).flatMap(([field, what]) => (pod?.[field] === true ? `uses ${what}` : []));
  const own = groupKind(object) === 'PersistentVolume' && valueAt(object, ['spec', 'hostPath', 'path']);
  const programOf = (container: Fields | undefined): string => repositoryOf(wordOf(container?.image));
  return [
    {
      ref,
      part: '',
      program: programOf(recordsAt(pod, 'containers')[0]),
      privileges: [...shared, ...hostPaths(pod), ...(own ? [`offers the host path ${wordOf(own)}`] : [])],
    },
    ...containersOf(pod).map((container) => ({
      ref,
      part: `container ${wordOf(container.name)}`,
      program: programOf(container),
      privileges: containerPrivileges(container),
    })),
  ];
}

/** A webhook that covers more of the module's own kinds blocks nobody else. */
function webhookHolders(object: Unstructured, ownGroups: ReadonlySet<string>): Holder[] {
  if (!/^\w+WebhookConfiguration\.admissionregistration\.k8s\.io$/.test(groupKind(object))) return [];
  return recordsAt(object, 'webhooks').map((webhook) => {
    const foreign = recordsAt(webhook, 'rules').filter(
      (rule) => !textsAt(rule, 'apiGroups').every((group) => ownGroups.has(group)),
    );
    const blocked = [...new Set(foreign.flatMap((rule) => textsAt(rule, 'resources')))].map(
      (resource) => `can block writes of ${resource}`,
    );
    const isNarrowed = ['namespaceSelector', 'objectSelector', 'matchConditions'].some(
      (field) => Object.keys(webhook[field] ?? {}).length > 0,
    );
    if (blocked.length > 0 && !isNarrowed) blocked.push('exempts no namespace');
    return {
      ref: refOf(object),
      part: `webhook ${wordOf(webhook.name)}`,
      privileges: webhook.failurePolicy === 'Ignore' ? [] : ['fails closed', ...blocked],
    };
  });
}

export function ownGroupsIn(objects: Placed): Set<string> {
  const groups = crdsIn([...objects.values()]).map(({ spec }) => spec.group);
  return new Set(groups.filter((group) => isCustomResource({ apiVersion: `${group}/v1`, kind: '' })));
}

function holdersIn(objects: Placed): Map<string, Holder> {
  const ownGroups = ownGroupsIn(objects);
  return new Map(
    [...objects].flatMap(([id, object]) =>
      [...podHolders(object), ...webhookHolders(object, ownGroups)].map(
        (holder) => [`${id} ${holder.part}`, holder] as const,
      ),
    ),
  );
}

/** Pods that get more of their node, and webhooks that can block the API. A rename adds nothing. */
export function privilegeHazards(before: Placed, after: Placed): Hazard[] {
  const [was, is] = [holdersIn(before), holdersIn(after)];
  const gone = new Set([...was].flatMap(([key, holder]) => (is.has(key) ? [] : [holder])));
  const added = [...is].flatMap(([key, holder]) => {
    if (holder.privileges.length === 0) return [];
    const renamed = was.has(key)
      ? undefined
      : [...gone].find(
          ({ privileges, program }) =>
            program === holder.program && holder.privileges.every((one) => privileges.includes(one)),
        );
    if (renamed && gone.delete(renamed)) return [];
    const fresh = holder.privileges.filter((one) => !was.get(key)?.privileges.includes(one));
    return fresh.length > 0 ? [{ ...holder, privileges: fresh }] : [];
  });
  // Webhooks of one object mostly say the same, so they share a sentence.
  return Array.from(
    groupBy(added, ({ ref, privileges }) => JSON.stringify([ref, privileges])).values(),
    (group): Hazard => {
      const { ref, privileges } = group[0] as Holder;
      const parts = group.flatMap(({ part }) => part || []).join(', ');
      return {
        severity: 'warning',
        code: 'privilege-added',
        ref,
        text: `now ${privileges.join(' and ')}${parts && ` (${parts})`}`,
      };
    },
  );
}
