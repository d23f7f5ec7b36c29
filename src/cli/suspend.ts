import { type OperateFlags, operate } from './operate.ts';

export function run(flags: OperateFlags & { reason?: string }, name: string): Promise<number> {
  // It must work with no agent too, so it does not wait for one.
  return operate({ ...flags, wait: false }, name, {
    done: 'suspended',
    patch: () => ({ spec: { suspend: true, suspendReason: flags.reason ?? null } }),
  });
}
