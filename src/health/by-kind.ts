import { customResourceHealth, isCustomResource } from './custom-resources.ts';
import { type Health, type LiveObject, progressing } from './model.ts';
import { type Workload, workloadHealth } from './workloads.ts';

export function healthByKind(live: LiveObject | undefined): Health {
  if (!live) return progressing('it does not exist');
  // The API server has checked the status of a built-in kind.
  return isCustomResource(live) ? customResourceHealth(live) : workloadHealth(live as Workload);
}
