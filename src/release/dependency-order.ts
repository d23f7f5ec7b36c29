import { listSome } from '../base/text.ts';
import { fits, type Requirements } from './requires.ts';

export interface Version {
  version: string;
  requires: Requirements;
}

/** One module on one runtime. */
export interface Presence {
  /** Every version that the runtime has or may be getting. The first is the one that the module is set to. */
  versions: [Version, ...Version[]];
  isReady: boolean;
  /** Nobody asks for it any more. */
  isUnwanted?: boolean;
}

export type Presences = Map<string, Presence>;

/** A change of one module. Without `to`, the module is removed. */
export interface Transition {
  module: string;
  to?: Version;
  /** A rollback, which must not wait for another module's health. */
  isReturn?: boolean;
}

/** The module that stands in the way of a transition. */
export type Obstacle = {
  other: string;
  range: string;
} /** `circular`: it requires the module in turn, so neither could ever leave. */ & (
  | { kind: 'absent' | 'unready' | 'circular' }
  /** `version` is the other module's: it is out of range or, for `required`, its range excludes the transition. */
  | { kind: 'out-of-range' | 'required'; version: string }
);

function requiresNow(presence: Presence | undefined, other: string): boolean {
  return presence?.versions.some(({ requires }) => requires.has(other)) ?? false;
}

function unmetRequirements({ module, to, isReturn }: Transition, runtime: Presences): Obstacle[] {
  return [...(to?.requires ?? [])].flatMap(([other, range]): Obstacle[] => {
    // A module that nobody asks for stays only for the dependents that it already has.
    const [dependency, isKept] = [runtime.get(other), requiresNow(runtime.get(module), other)];
    if (!dependency || (dependency.isUnwanted && !isKept)) return [{ kind: 'absent', other, range }];
    const version = dependency.versions.find((one) => !fits(one.version, range))?.version;
    if (version) return [{ kind: 'out-of-range', other, range, version }];
    if (!isKept && leadsTo(other, module, runtime)) return [{ kind: 'circular', other, range }];
    return dependency.isReady || (isReturn && isKept) ? [] : [{ kind: 'unready', other, range }];
  });
}

function dependentsInTheWay({ module, to }: Transition, runtime: Presences): Obstacle[] {
  const own = runtime.get(module)?.versions ?? [];
  return [...runtime].flatMap(([other, { versions, isUnwanted }]) =>
    versions.flatMap(({ version, requires }): Obstacle[] => {
      const range = requires.get(module);
      if (range === undefined || other === module) return [];
      // A module that is out of range already, as when the requirement came later, may move towards it.
      // Modules that have come to require each other, by an edit of their templates, may leave together.
      const isInTheWay = to
        ? !fits(to.version, range) && (own.length === 0 || own.some((one) => fits(one.version, range)))
        : !(isUnwanted && leadsTo(module, other, runtime));
      return isInTheWay ? [{ kind: 'required', other, range, version }] : [];
    }),
  );
}

function leadsTo(from: string, to: string, runtime: Presences): boolean {
  const reached = new Set([from]);
  for (const module of reached)
    for (const { requires } of runtime.get(module)?.versions ?? [])
      for (const next of requires.keys()) reached.add(next);
  return reached.has(to);
}

/** Why a transition must not begin now. What a person must mend comes first. */
export function obstacleTo(transition: Transition, runtime: Presences): Obstacle | undefined {
  const all = [...unmetRequirements(transition, runtime), ...dependentsInTheWay(transition, runtime)];
  return all.find(({ kind }) => kind === 'absent') ?? all.find(({ kind }) => kind !== 'unready') ?? all[0];
}

/** Dependencies before their dependents, and otherwise as given. */
export function dependenciesFirst(transitions: Transition[]): Transition[] {
  const [waiting, ordered] = [new Map(transitions.map((one) => [one.module, one])), [] as Transition[]];
  function visit(module: string): void {
    const transition = waiting.get(module);
    if (!transition) return;
    waiting.delete(module);
    for (const other of transition.to?.requires.keys() ?? []) visit(other);
    ordered.push(transition);
  }
  for (const { module } of transitions) visit(module);
  return ordered;
}

/** A transition that can never begin, however long it waits. */
export interface Impasse {
  obstacle: Obstacle;
  /** It is one of several whose results would fit together, but each of which needs another to go first. */
  isDeadlock: boolean;
  /** For a deadlock: all of them. */
  circle: string[];
}

function circleFrom(module: string, obstacles: Map<string, Obstacle>): string[] {
  const circle = new Set([module]);
  for (const one of circle) {
    const next = obstacles.get(one)?.other;
    if (next === module) return [...circle];
    if (next) circle.add(next);
  }
  return [];
}

function carryOut({ module, to }: Transition, runtime: Presences): void {
  if (to) runtime.set(module, { versions: [to], isReady: true });
  else runtime.delete(module);
}

/** Plays the transitions to their end, as if each went well. Gives the runtime as it is then, and those that are left. */
export function playOut(transitions: Transition[], start: Presences): { end: Presences; left: Map<string, Impasse> } {
  const end: Presences = new Map();
  for (const [module, { versions, isUnwanted }] of start)
    end.set(module, { versions: [versions[0]], isReady: true, isUnwanted });
  const due = new Set(dependenciesFirst(transitions));
  for (let size = 0; size !== due.size; ) {
    size = due.size;
    for (const transition of due) if (!obstacleTo(transition, end) && due.delete(transition)) carryOut(transition, end);
  }
  const [obstacles, forced] = [new Map<string, Obstacle>(), new Map(end)];
  for (const transition of due) {
    obstacles.set(transition.module, obstacleTo(transition, end) as Obstacle);
    carryOut(transition, forced);
  }
  const wouldFit = (module: string): boolean =>
    !unmetRequirements({ module, to: forced.get(module)?.versions[0] }, forced)[0];
  const left = new Map<string, Impasse>();
  for (const [module, obstacle] of obstacles) {
    const circle = circleFrom(module, obstacles);
    left.set(module, { obstacle, circle, isDeadlock: circle.length > 1 && circle.every(wouldFit) });
  }
  return { end, left };
}

export function deadlockText({ circle }: Impasse, transitions: Transition[]): string {
  const versions = transitions
    .filter(({ module }) => circle.includes(module))
    .map(({ module, to }) => (to ? `${module} ${to.version}` : `the removal of ${module}`));
  return `${listSome(versions.sort(), 10, ' and ')} each need another to move first, so none can: go by way of a version whose range covers both the old and the new`;
}
