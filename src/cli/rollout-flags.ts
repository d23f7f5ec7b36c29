import { type Command, InvalidArgumentError } from 'commander';
import { action, parseCount } from './flags.ts';
import type { Verb } from './rollout-steer.ts';

const NAME_HELP = 'the Rollout, such as keda-regular, or its module';
const CHANNEL_HELP = 'the channel, where the module has several rollouts';
const ROLLOUT_VERBS: [Verb, string][] = [
  ['approve', 'open the wave that waits for approval'],
  ['pause', 'admit nobody else'],
  ['resume', 'undo pause; accept the failures of a halt; start over after a rollback'],
  ['abort', 'roll back, also after the rollout has finished'],
  ['expedite', 'skip waves, soak and approvals, and keep maxInFlight'],
];

function parseReason(text: string): string {
  if (text.length <= 500) return text;
  throw new InvalidArgumentError('Use at most 500 characters.');
}

export function addRolloutCommands(program: Command): void {
  const rollout = program.command('rollout').description('follow and steer staged rollouts');
  rollout
    .command('status')
    .description('show progress')
    .argument('[name]', NAME_HELP)
    .option('--channel <channel>', CHANNEL_HELP)
    .option('-w, --watch', 'follow it to its end; exit 0, or 2 if it halts or is rolled back')
    .action(action(async () => (await import('./rollout.ts')).statusCommand));
  rollout
    .command('history')
    .description("list each channel's last rollouts, and who steered them")
    .argument('[name]', NAME_HELP)
    .option('--channel <channel>', 'only this channel')
    .action(action(async () => (await import('./rollout.ts')).historyCommand));
  for (const [verb, description] of ROLLOUT_VERBS) {
    const command = rollout
      .command(verb)
      .description(description)
      .argument('<name>', NAME_HELP)
      .option('--channel <channel>', CHANNEL_HELP)
      .option('--reason <text>', 'why, for the history', parseReason)
      .action(action(async () => (await import('./rollout-steer.ts')).steer(verb)));
    if (verb === 'approve')
      command
        .option('--version <version>', 'approve only if this version waits')
        .option('--wave <n>', 'approve only if this wave waits', parseCount);
  }
}
