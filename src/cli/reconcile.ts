import { type OperateFlags, operate } from './operate.ts';

export function run(flags: OperateFlags, name: string): Promise<number> {
  return operate(flags, name, {
    done: 'a pass is requested',
    patch({ spec }) {
      if (spec.suspend)
        throw new Error(
          `GitSync ${name} is suspended (${spec.suspendReason || 'no reason was given'}): run sluice resume`,
        );
      return {};
    },
  });
}
