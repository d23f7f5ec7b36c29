import type { Command, Option } from 'commander';
import { APP_DEPLOYERS, CONTROLLER_NAMES, SELF_SERVICE_INTERVAL } from '../agent/options.ts';
import { MAINTAINER_FIELD_MANAGER } from '../api/names.ts';
import {
  action,
  DECRYPTION_HELP,
  PATH_HELP,
  parseAddress,
  parseControllers,
  parseDuration,
  parseHosts,
  parseName,
  REF_HELP,
  SECRET_HELP,
  switchWithVariable,
  TARGET_HELP,
  VERIFY_HELP,
  withVariable,
} from './flags.ts';

const LISTEN = '127.0.0.1:9440';

function optionGroups(): Record<string, Option[]> {
  return {
    'The config repo:': [
      withVariable('--repo <url|dir>', 'apply a GitSync named default for this repository'),
      withVariable('--ref <ref>', REF_HELP),
      withVariable('--path <path>', PATH_HELP),
      withVariable('--interval <duration>', 'how often to poll (default: 1m)').argParser(parseDuration),
      withVariable('--secret <name>', SECRET_HELP),
      withVariable('--verify-secret <name>', VERIFY_HELP),
      withVariable('--decryption-secret <name>', DECRYPTION_HELP),
      withVariable('--target-namespace <name>', TARGET_HELP).argParser(parseName),
      withVariable('--hook-secret <name>', 'the Secret whose key token authenticates the push hook'),
    ],
    'The agent:': [
      withVariable('--controllers <names>', 'which controllers to run')
        .argParser(parseControllers)
        .default(CONTROLLER_NAMES, CONTROLLER_NAMES.join(',')),
      switchWithVariable('--leader-elect', 'run the controllers only while this replica holds the Lease'),
      withVariable('--lease-duration <duration>', 'how long the others wait for a silent leader')
        .argParser(parseDuration)
        .default('15s'),
      withVariable('--shard <name>', 'take only the Kymas labelled sluice.dev/shard=NAME').argParser(parseName),
      withVariable('--listen <host:port>', 'where to serve health, metrics and the push hook')
        .argParser(parseAddress)
        .default(parseAddress(LISTEN), LISTEN),
      withVariable(
        '--allowed-hosts <hosts>',
        'the only hosts to fetch from or notify (default: all but link-local)',
      ).argParser(parseHosts),
      withVariable('--log-level <level>', 'the least severe log lines to print')
        .choices(['debug', 'info', 'warn'])
        .default('info'),
    ],
    'Modules and Extensions:': [
      withVariable('--ocm-registry <url>', 'the registry of the OCM components that releases name'),
      withVariable('--ocm-secret <name>', 'the pull Secret for that registry'),
      withVariable(
        '--runtime-pull-secret <name>',
        "a pull Secret to copy to each runtime, and to attach to modules' workloads",
      ),
      withVariable('--app-deployer <who>', 'who deploys Apps: auto is Sluice unless kapp-controller is installed')
        .choices(APP_DEPLOYERS)
        .default('auto'),
      switchWithVariable(
        '--force-semver',
        "take ^installed as an Extension's successors, in place of its channel's edges",
      ),
    ],
    'In place of lifecycle-manager:': [
      withVariable('--self-service-interval <duration>', "how often to read each self-service runtime's Kyma")
        .argParser(parseDuration)
        .default(SELF_SERVICE_INTERVAL),
      switchWithVariable(
        '--replace-lifecycle-manager',
        'take over every Kyma that is labelled as its own, for when it is off',
      ),
      switchWithVariable('--per-kyma-metrics', 'serve its two gauges, which have series for each Kyma'),
    ],
    'CRDs:': [
      withVariable('--webhook-listen <host:port>', 'where to serve conversions').argParser(parseAddress),
      withVariable(
        '--service-name <name>',
        "the Service in the agent's namespace that leads there, on the same port",
      ).argParser(parseName),
      withVariable('--webhook-url <url>', 'the URL that leads there, for an agent outside the cluster'),
      withVariable('--cert-lifetime <duration>', "how long the webhook's certificates last")
        .argParser(parseDuration)
        .default('24h'),
      withVariable('--field-manager <name>', "the CRD maintainer's name in managedFields").default(
        MAINTAINER_FIELD_MANAGER,
      ),
      switchWithVariable(
        '--disable-crd-maintenance',
        "write no CRD: wait for Sluice's own, and leave webhooks and storage to others",
      ),
    ],
  };
}

export function addRunCommand(program: Command): void {
  const run = program.command('run').description('run the agent');
  for (const [heading, options] of Object.entries(optionGroups()))
    for (const option of options) run.addOption(option.helpGroup(heading));
  run.action(action(async () => (await import('./run.ts')).run));
}
