import { Command, Option } from 'commander';
import packageJson from '../../package.json' with { type: 'json' };
import { DEFAULT_NAMESPACE } from '../api/kinds.ts';
import { KLM } from '../api/lifecycle-manager.ts';
import { redact } from '../base/redact.ts';
import type { Transfer } from '../release/management.ts';
import {
  action,
  DECRYPTION_HELP,
  PATH_HELP,
  parseAddress,
  parseDuration,
  parseHosts,
  parseName,
  parseRepeated,
  REF_HELP,
  SECRET_HELP,
  TARGET_HELP,
  VERIFY_HELP,
  withVariable,
} from './flags.ts';
import { addFleetCommands } from './fleet-flags.ts';
import { addReleaseCommands } from './release-flags.ts';
import { addRolloutCommands } from './rollout-flags.ts';
import { addRunCommand } from './run-flags.ts';

function addSyncCommands(program: Command): void {
  program
    .command('sync')
    .description('make one sync pass with no agent; exit 0, or 2 if anything failed, is held or still waits')
    .requiredOption('--repo <url|dir>', 'the config repository')
    .option('--ref <ref>', REF_HELP)
    .option('--path <path>', PATH_HELP)
    .option('--secret <name>', SECRET_HELP)
    .option('--verify-secret <name>', VERIFY_HELP)
    .option('--decryption-secret <name>', DECRYPTION_HELP)
    .option('--target-namespace <name>', TARGET_HELP, parseName)
    .option('--name <name>', 'the inventory to use', parseName, 'default')
    .option('--approve <id>', 'go ahead with the set of held deletes and adoptions that has this id')
    .option(
      '--wait <duration>',
      'repeat the pass for up to this long, until hooks and deletes are over and the objects are healthy',
      parseDuration,
    )
    .option('--retry-hooks', 'run each failed hook again')
    .option('--override', 'sync though the GitSync of this name is suspended, in Detect mode, or waits for another')
    .option('--dry-run', 'say what would happen, and write nothing')
    .action(action(async () => (await import('./sync.ts')).run));

  const onGitSync = (name: string, description: string): Command =>
    program.command(name).description(description).argument('[name]', 'the GitSync', 'default');
  const waiting = (command: Command): Command =>
    command
      .option('--no-wait', 'do not wait for the pass')
      .option('--timeout <duration>', 'how long to wait for it', parseDuration, '5m');
  waiting(
    program
      .command('reconcile')
      .description('make a pass now; exit 0, or 2 if it does not end well')
      .argument('[name]', "the GitSync, or kyma/NAME to read a customer's choice", 'default'),
  ).action(action(async () => (await import('./operate.ts')).reconcile));
  waiting(onGitSync('approve', 'release the deletes and adoptions that are held now'))
    .option('--id <id>', 'approve only if the held set has this id')
    .action(action(async () => (await import('./operate.ts')).approve));
  onGitSync('suspend', 'stop every write, drift repair included')
    .option('--reason <text>', 'why, for whoever finds it suspended')
    .action(action(async () => (await import('./operate.ts')).suspend));
  onGitSync('resume', 'undo suspend').action(action(async () => (await import('./operate.ts')).resume));
}

const TRANSFERS: [Transfer, string][] = [
  ['takeover', "move Kymas from lifecycle-manager to Sluice; exit 0 once all are Sluice's and Ready, else 2"],
  ['handback', 'move Kymas back to lifecycle-manager; exit 0 once all are its own, else 2'],
];

function addTransferCommands(program: Command): void {
  for (const [transfer, description] of TRANSFERS)
    program
      .command(transfer)
      .description(description)
      .argument('[kyma...]', 'the names of the Kymas')
      .option('-l, --selector <selector>', 'take the Kymas with these labels, such as tier=canary')
      .addOption(
        new Option('--dry-run', 'have the agent compare, and change nothing; exit 2 if it would stop').conflicts(
          'approve',
        ),
      )
      .option('--approve', 'go on though it changes or deletes something on a runtime')
      .option('--timeout <duration>', 'give up waiting after this long without progress', parseDuration, '5m')
      .action(action(async () => (await import('./transfer.ts')).command(transfer)));
}

const UI_LISTEN = '127.0.0.1:9441';

function addOfflineCommands(program: Command): void {
  program
    .command('validate')
    .description('check a config folder as it is on disk; exit 0, or 2 with every error listed')
    .argument('[dir]', 'the config folder; with --path, the root of the repository')
    .option('--path <path>', `${PATH_HELP}; may be repeated`, parseRepeated)
    .option('--target-namespace <name>', TARGET_HELP, parseName)
    .addOption(new Option('--for <controller>', 'also report what this controller would refuse').choices([KLM.name]))
    .action(action(async () => (await import('./checkout.ts')).validateCommand));
  program
    .command('diff')
    .description('preview a change; exit 0 for no change, 1 for changes, 2 for errors')
    .argument(
      '[base]',
      "compare with the merge base of this revision (default: the remote's default branch, else main)",
    )
    .argument('[head]', 'the revision to preview (default: the working tree)')
    .option('--repo <dir>', 'a folder of the checkout', '.')
    .option('--path <path>', `${PATH_HELP}; may be repeated`, parseRepeated)
    .option(
      '--fleet <file>',
      'more Kymas, Rollouts and Extensions: the output of sluice fleet export, or of kubectl get kymas,rollouts -A -o yaml',
    )
    .addOption(
      new Option(
        '--cluster',
        'take the fleet from the cluster, say what sync would do there, and check stored objects',
      ).conflicts('fleet'),
    )
    .option('--name <name>', 'the GitSync or inventory to judge by (default: the one that follows --path)', parseName)
    .option('--target-namespace <name>', TARGET_HELP, parseName)
    .option('--fetch', 'download linked manifests and charts, to compare them too')
    .addOption(
      withVariable(
        '--allowed-hosts <hosts>',
        'the only hosts that --fetch may reach (default: all but link-local)',
      ).argParser(parseHosts),
    )
    .addOption(withVariable('--ocm-registry <url>', "the agent's registry of OCM components, for --fetch"))
    .option('--force-semver', 'resolve Extensions as an agent with this flag does')
    .option('--exit-zero', 'exit 0 when there are changes')
    .action(
      action(async () => (await import('./checkout.ts')).diffCommand, ['text', 'json', 'markdown', 'html', 'github']),
    );
}

function addStatusCommands(program: Command): void {
  program
    .command('status')
    .description('show the revision, the channels, the versions in the fleet, and what is failing')
    .action(action(async () => (await import('./inspect.ts')).statusCommand));
  program
    .command('explain')
    .description('show each step from commit to installed version, and what blocks it')
    .argument('<object>', 'kyma/NAME or extension/NAME')
    .option('--module <name>', 'only this module of the Kyma')
    .action(action(async () => (await import('./inspect.ts')).explainCommand));
}

/** Commander keeps the last of a repeated flag, which would drop a folder without a word. */
function refuseSecondPath(command: Command): void {
  if (command.options.find(({ long }) => long === '--path')?.parseArg === parseRepeated) return;
  let given = 0;
  command.on('option:path', () => {
    if (++given > 1) command.error(`error: ${command.name()} takes --path only once`);
  });
}

/** The program takes `--version` for itself wherever it stands, but passes `--version=V` on to the command. */
function leaveVersionToCommands(program: Command): void {
  const parseOptions = program.parseOptions.bind(program);
  program.parseOptions = (args) => {
    const [command, joined] = [args.findIndex((arg) => ['promote', 'approve', 'list'].includes(arg)), [...args]];
    for (
      let flag = joined.indexOf('--version', command);
      command >= 0 && flag >= 0;
      flag = joined.indexOf('--version', flag)
    )
      joined.splice(flag, 2, `--version=${joined[flag + 1] ?? ''}`);
    return parseOptions(joined);
  };
}

/** Commander's error, in the form of our own. */
function asOneLine(error: string): string {
  const text = redact(error).replace(/^error:/, 'sluice:');
  return text.trim().replaceAll('\n', ' ');
}

export function createProgram(): Command {
  const program = new Command('sluice')
    .description(packageJson.description)
    .version(packageJson.version)
    .addOption(
      new Option('-o, --output <format>', 'text or json; diff also has markdown, html and github').default('text'),
    )
    .addOption(
      withVariable('-n, --namespace <name>', 'for records, for Kymas, and for objects that name none')
        .argParser(parseName)
        .default(DEFAULT_NAMESPACE),
    )
    .addOption(withVariable('--kubeconfig <file>', 'the kubeconfig (default: KUBECONFIG, then ~/.kube/config)'))
    .addOption(withVariable('--context <name>', 'the context in the kubeconfig'))
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      outputError: (text, write) => write(`${asOneLine(text)}\n`),
    })
    .exitOverride();
  leaveVersionToCommands(program);
  addOfflineCommands(program);
  addReleaseCommands(program);
  addRunCommand(program);
  addStatusCommands(program);
  addSyncCommands(program);
  addRolloutCommands(program);
  addTransferCommands(program);
  addFleetCommands(program);
  program
    .command('history')
    .description("list a Kyma's recent moves, or the plans that an Extension has run")
    .argument('<object>', "kyma/NAME, or an Extension's name")
    .action(action(async () => (await import('./history.ts')).historyCommand));
  program
    .command('ui')
    .description('serve a live, read-only status page on loopback')
    .addOption(
      new Option('--listen <host:port>', 'where to serve it: a loopback address')
        .argParser(parseAddress)
        .default(parseAddress(UI_LISTEN), UI_LISTEN),
    )
    .action(action(async () => (await import('./ui.ts')).run, ['text']));
  program
    .command('demo')
    .description('roll a small fleet on an embedded control plane')
    .option('--keep', 'leave it running, and print a kubeconfig and what to try next')
    .action(action(async () => (await import('../demo/demo.ts')).run, ['text']));
  for (const command of program.commands) refuseSecondPath(command);
  return program;
}
