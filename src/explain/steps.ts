import type { Snapshot, UnreadableKind } from './snapshot.ts';

/** One link of the chain from a commit to an installed version. */
export interface Step {
  name: string;
  state: 'ok' | 'waiting' | 'blocked' | 'warning' | 'unknown';
  detail: string;
  /** What a person can do about it. */
  next?: string;
}

/** A module of a Kyma, or the package of an Extension. */
export interface Chain {
  name: string;
  /** What its Manifest says, or the installed bundle. */
  version?: string;
  /** What was last applied whole. */
  installedVersion?: string;
  wantedVersion?: string;
  summary: string;
  steps: Step[];
}

/** What `sluice explain -o json` prints. */
export interface Explanation {
  kind: 'Kyma' | 'Extension';
  namespace: string;
  name: string;
  gaps: UnreadableKind[];
  /** What holds for every chain. */
  steps: Step[];
  chains: Chain[];
  next: string[];
}

export function step(name: string, state: Step['state'], detail: string, next?: string): Step {
  return { name, state, detail, next };
}

export const STEP_STATES = {
  Ready: 'ok',
  Progressing: 'waiting',
  Failing: 'blocked',
  Pending: 'waiting',
  Stale: 'waiting',
} as const;

/** The first step that blocks, else that waits, else that is in doubt. */
export function mostTelling(steps: Step[]): Step | undefined {
  return ['blocked', 'waiting', 'unknown', 'warning'].flatMap((state) => steps.filter((one) => one.state === state))[0];
}

export function explanationOf(
  subject: Pick<Explanation, 'kind' | 'name'>,
  { namespace, gaps }: Snapshot,
  steps: Step[],
  chains: Chain[],
): Explanation {
  const all = [...steps, ...chains.flatMap((chain) => chain.steps)];
  return { ...subject, namespace, gaps, steps, chains, next: [...new Set(all.flatMap(({ next }) => next ?? []))] };
}
