import { crdsIn } from '../../api/builtin.ts';
import { groupKind, type ObjectRef, refOf, type Unstructured } from '../../api/object.ts';
import { groupBy } from '../../base/collections.ts';
import { type Fields, valueAt } from '../../base/fields.ts';
import type { Hazard } from './model.ts';
import type { Placed } from './objects.ts';
import { containersOf, podOf, recordsAt, textsAt } from './pods.ts';

/** A pod, a container or a webhook, and what it may do beyond the usual. */
interface Holder {
  ref: ObjectRef;
  /** Empty for the pod as a whole. */
  part: string;
  privileges: string[];
}

const HOST_FIELDS = { hostNetwork: "the host's network", hostPID: "the host's processes", hostIPC: "the host's IPC" };
/** Each of these is as good as a privileged container. */
const CAPABILITIES = /^(CAP_)?(ALL|SYS_ADMIN|SYS_MODULE)$/;

function containerPrivileges(container: Fields): string[] {
  return [
    ...(valueAt(container, ['securityContext', 'privileged']) === true ? ['runs privileged'] : []),
    ...textsAt(container, 'securityContext', 'capabilities', 'add')
      .filter((name) => CAPABILITIES.test(name))
      .map((name) => `has capability ${name}`),
  ];
}

function podHolders(object: Unstructured): Holder[] {
  const [ref, pod] = [refOf(object), podOf(object)];
  const paths = recordsAt(pod, 'volumes').flatMap((volume) => valueAt(volume, ['hostPath', 'path']) ?? []);
  const shared = Object.entries(HOST_FIELDS).flatMap(([field, what]) => (pod?.[field] === true ? `uses ${what}` : []));
  return [
    { ref, part: '', privileges: [...shared, ...paths.map((path) => `mounts the host path ${path}`)] },
    ...containersOf(pod).map((container) => ({
      ref,
      part: `container ${container.name}`,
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
    return {
      ref: refOf(object),
      part: `webhook ${webhook.name}`,
      privileges: webhook.failurePolicy === 'Ignore' ? [] : ['fails closed', ...blocked],
    };
  });
}

export function ownGroupsIn(objects: Placed): Set<string> {
  return new Set(crdsIn([...objects.values()]).map(({ spec }) => spec.group));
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
      : [...gone].find(({ privileges }) => holder.privileges.every((one) => privileges.includes(one)));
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
