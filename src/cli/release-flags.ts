import { type Command, Option } from 'commander';
import { action, PATH_HELP, parseCount, parseDuration } from './flags.ts';

export function addReleaseCommands(program: Command): void {
  const release = program
    .command('release')
    .description("add a module's new version, and optionally give it to a channel; exit 0, or 2 if refused")
    .argument('[module]', 'the module')
    .argument('[version]', 'its new version')
    .option('--manifest <file>', 'the objects that the version installs: a file, or a URL to link to')
    .addOption(
      new Option('--chart <chart>', "a chart's folder or .tgz, or a URL to link to").conflicts([
        'manifest',
        'moduleConfig',
      ]),
    )
    .option('--values <file>', "the chart's values (default: those of the previous version)")
    .option('--default-resource <file>', "the module's default resource (default: that of the previous version)")
    .option('--module-config <file>', "take the module, its version and its settings from this file of modulectl's")
    .option('--channel <channel>', 'set this channel, or mandatory, to the new version')
    .option('--path <path>', PATH_HELP)
    .action(action(async () => (await import('./release.ts')).releaseCommand));
  const promote = program
    .command('promote')
    .description("set a channel's version in its release file; exit 0, or 2 if refused")
    .argument('<module>', 'the module to promote')
    .requiredOption('--to <channel>', 'the channel to set, or mandatory')
    .option('--from <channel>', 'take the version of this channel')
    .addOption(new Option('--version <version>', 'take this version').conflicts(['from', 'fromPath']))
    .option('--path <path>', PATH_HELP)
    .option('--from-path <path>', 'take the version from this landscape (--from defaults to the same channel)')
    .addOption(
      new Option(
        '--if-proven <duration>',
        "refuse unless the source channel's Rollout completed this long ago, and is healthy now",
      )
        .argParser(parseDuration)
        .conflicts('version'),
    )
    .option('--rollback', 'consent to a lower version')
    .action(action(async () => (await import('./release.ts')).promoteCommand));
  for (const command of [release, promote])
    command
      .option('--fleet <file>', 'judge the change by the Kymas and Rollouts in this output of sluice fleet export')
      .addOption(new Option('--cluster', "judge the change by the cluster's Kymas and Rollouts").conflicts('fleet'))
      .option('--commit', 'commit this change, and nothing else')
      .option('--repo <dir>', 'a folder of the checkout', '.');
  program
    .command('log')
    .description('list the channel moves in the history of HEAD, newest first')
    .argument('[module]', 'only this module')
    .option('--path <path>', PATH_HELP)
    .option('--repo <dir>', 'a folder of the checkout', '.')
    .option('--max-count <n>', 'stop after this many moves', parseCount)
    .action(action(async () => (await import('./log.ts')).logCommand));
}
