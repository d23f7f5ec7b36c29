import { type OperateFlags, operate } from './operate.ts';

export function run(flags: OperateFlags, name: string): Promise<number> {
  // Git may still be down, and that is no failure of resuming.
  return operate({ ...flags, wait: false }, name, {
    done: 'resumed',
    patch: () => ({ spec: { suspend: null, suspendReason: null } }),
  });
}
