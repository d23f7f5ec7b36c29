import type { Command } from 'commander';
import { APP_DEPLOYERS, CONTROLLER_NAMES } from '../agent/options.ts';
import { action, PATH_HELP } from './action.ts';
import { parseAddress, parseControllers, parseDuration, parseHosts, parseName, withVariable } from './flags.ts';

const REF_HELP = "a branch, a tag, semver:RANGE or a full commit id (default: the remote's HEAD)";
const SECRET_HELP = 'the Secret with the credentials for the repository';
const VERIFY_HELP = 'apply only commits that a key in this Secret has signed';
const LISTEN = '127.0.0.1:9440';

function addSync(program: Command): void {
  program
    .command('sync')
    .description('make one sync pass with no agent; exit 0, or 2 if anything failed or is held')
    .requiredOption('--repo <url|dir>', 'the config repository')
    .option('--ref <ref>', REF_HELP)
    .option('--path <path>', PATH_HELP)
    .option('--secret <name>', SECRET_HELP)
    .option('--verify-secret <name>', VERIFY_HELP)
    .option('--name <name>', 'the inventory to use', parseName, 'default')
    .option('--approve <id>', 'go ahead with the set of held deletes that has this id')
    .option('--dry-run', 'say what would happen, and write nothing')
    .action(action(() => import('./sync.ts')));
}

function addRun(program: Command): void {
  program
    .command('run')
    .description('run the agent')
    .addOption(withVariable('--repo <url|dir>', 'apply a GitSync named default for this repository'))
    .addOption(withVariable('--ref <ref>', REF_HELP))
    .addOption(withVariable('--path <path>', PATH_HELP))
    .addOption(withVariable('--interval <duration>', 'how often to poll (default: 1m)').argParser(parseDuration))
    .addOption(withVariable('--secret <name>', SECRET_HELP))
    .addOption(withVariable('--verify-secret <name>', VERIFY_HELP))
    .addOption(withVariable('--ocm-registry <url>', 'the registry for modules that have no rawManifest link'))
    .addOption(withVariable('--ocm-secret <name>', 'the pull Secret for that registry'))
    .addOption(withVariable('--hook-secret <name>', 'the Secret whose key token authenticates the push hook'))
    .addOption(
      withVariable(
        '--allowed-hosts <hosts>',
        'the only hosts to fetch from or notify (default: all but link-local)',
      ).argParser(parseHosts),
    )
    .addOption(
      withVariable('--controllers <names>', 'which controllers to run')
        .argParser(parseControllers)
        .default(CONTROLLER_NAMES, CONTROLLER_NAMES.join(',')),
    )
    .addOption(
      withVariable('--app-deployer <who>', 'who deploys Apps: auto is Sluice unless kapp-controller is installed')
        .choices(APP_DEPLOYERS)
        .default('auto'),
    )
    .addOption(
      withVariable('--listen <host:port>', 'where to serve health, metrics and the push hook')
        .argParser(parseAddress)
        .default(parseAddress(LISTEN), LISTEN),
    )
    .addOption(
      withVariable('--log-level <level>', 'the least severe log lines to print')
        .choices(['debug', 'info', 'warn'])
        .default('info'),
    )
    .action(action(() => import('./run.ts')));
}

export function addSyncCommands(program: Command): void {
  addSync(program);
  addRun(program);
  const onGitSync = (name: string, description: string): Command =>
    program.command(name).description(description).argument('[name]', 'the GitSync', 'default');
  const waiting = (command: Command): Command =>
    command
      .option('--no-wait', 'do not wait for the pass')
      .option('--timeout <duration>', 'how long to wait for it', parseDuration, '5m');
  waiting(onGitSync('reconcile', 'make a pass now; exit 0, or 2 if it does not end Ready')).action(
    action(() => import('./reconcile.ts')),
  );
  waiting(onGitSync('approve', 'release the deletes that are held now'))
    .option('--id <id>', 'approve only if the held set has this id')
    .action(action(() => import('./approve.ts')));
  onGitSync('suspend', 'stop every write, drift repair included')
    .option('--reason <text>', 'why, for whoever finds it suspended')
    .action(action(() => import('./suspend.ts')));
  onGitSync('resume', 'undo suspend').action(action(() => import('./resume.ts')));
}
