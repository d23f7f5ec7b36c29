import { type Command, InvalidArgumentError, Option } from 'commander';
import { action, parseName } from './flags.ts';

const STATES = ['Ready', 'Processing', 'Warning', 'Error', 'Deleting', 'Unmanaged'];

function parseState(text: string): string {
  const state = STATES.find((one) => one.toLowerCase() === text.toLowerCase());
  if (state) return state;
  throw new InvalidArgumentError(`Choose from ${STATES.join(', ')}.`);
}

function parseText(text: string): string {
  if (text.trim()) return text.trim();
  throw new InvalidArgumentError('It is empty.');
}

export function addFleetCommands(program: Command): void {
  const fleet = program.command('fleet').description('work with the Kymas and Extensions of a cluster');
  fleet
    .command('export')
    .description('print the snapshot that diff --fleet reads')
    .action(action(async () => (await import('./fleet.ts')).exportFleetCommand));
  fleet
    .command('list')
    .description('list the modules on the runtimes, by the versions and images that they may run')
    .option('--module <name>', 'only this module', parseName)
    .option('--version <range>', 'only these versions, such as "<1.4.2", with their pre-releases')
    .option('--image <text>', 'only modules with an image whose reference holds this text', parseText)
    .addOption(new Option('--state <state>', `only modules in this state: ${STATES.join(', ')}`).argParser(parseState))
    .option('-l, --selector <selector>', 'only Kymas with these labels, such as tier=canary')
    .action(action(async () => (await import('./fleet.ts')).listFleetCommand));
}
