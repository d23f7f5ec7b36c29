import { statusText } from '../api/conditions.ts';
import type { App } from '../api/generated/types.ts';
import { appProgress } from '../olm/app-progress.ts';
import { HEALTH_STATES, type HealthSummary } from './health.ts';
import type { Snapshot } from './snapshot.ts';

export interface AppView extends HealthSummary {
  name: string;
  namespace?: string;
  paused: boolean;
}

/** An App has kapp-controller's conditions, and no `Ready`. */
export function appView(app: App): AppView {
  const [{ status, reason, message }] = appProgress(app, undefined, 0);
  const unreported = app.status?.conditions?.length ? 'Stale' : 'Pending';
  return {
    name: app.metadata.name,
    namespace: app.metadata.namespace,
    state: reason === 'AppPending' ? unreported : HEALTH_STATES[status],
    reason,
    message: statusText(message),
    paused: reason === 'AppPaused',
  };
}

/** Leaves out the App of each Extension, since the Extension repeats what its App says. */
export function standaloneApps({ apps, extensions }: Snapshot): App[] {
  const owners = new Set(extensions.map(({ metadata }) => metadata.uid));
  return apps.filter(({ metadata }) => !metadata.ownerReferences?.some(({ uid }) => owners.has(uid)));
}
