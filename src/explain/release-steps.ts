import type { Kyma } from '../api/generated/types.ts';
import type { KubeObject } from '../api/object.ts';
import { shortCommit } from '../base/text.ts';
import { type Catalogue, offerFor } from '../release/catalogue.ts';
import { channelsOf, describeChange, MANDATORY } from '../release/channels.ts';
import { isSelfService, pinOf } from '../release/choice.ts';
import type { Decision } from '../release/decision.ts';
import { templateName } from '../release/template.ts';
import { age } from './agents.ts';
import type { Snapshot } from './snapshot.ts';
import { type Step, step } from './steps.ts';
import { originStep, syncOf } from './sync-steps.ts';

/** The object that names the version: the release, a template of the older form, or for a pin the Kyma. */
export function sourceOf(kyma: Kyma, goal: Decision, catalogue: Catalogue): KubeObject | undefined {
  if (goal.channel === undefined) return kyma;
  const { module, channel } = goal;
  return catalogue.release(module) ?? offerFor(catalogue, module, channel)?.source;
}

export function commitStep(snapshot: Snapshot, source: KubeObject, goal: Decision, now: number): Step {
  const origin = originStep(snapshot, source);
  for (const { revision, subject, appliedAt, changes } of syncOf(snapshot, source)?.history ?? []) {
    const change = changes.find(({ module, channel }) => module === goal.module && channel === goal.channel);
    if (!change) continue;
    const move = `${describeChange(change)} came ${age(appliedAt, now)} ago with ${shortCommit(revision)}`;
    return {
      ...origin,
      detail: `${move}${subject === describeChange(change) ? '' : ` "${subject}"`}; ${origin.detail}`,
    };
  }
  return origin;
}

export function requestStep(kyma: Kyma, { module, channel, action }: Decision): Step {
  const entry = kyma.spec?.modules?.find(({ name }) => name === module);
  const where = isSelfService(kyma) ? " in the runtime's Kyma" : '';
  if (action === 'unmanage') return step('spec', 'ok', 'managed: false, so Sluice leaves it as it is');
  if (action === 'uninstall')
    return step(
      'spec',
      'ok',
      `${channel ? 'its release is retired' : `it is not in the spec${where}`}, so it is removed`,
    );
  if (pinOf(kyma, module)) return step('pin', 'ok', `the Kyma pins ${pinOf(kyma, module)}`);
  if (channel === MANDATORY) return step('channel', 'ok', 'it is mandatory');
  return step(
    'channel',
    'ok',
    `it follows ${channel}, by ${entry?.channel ? 'its own entry' : 'spec.channel'}${where}`,
  );
}

/** The release, the template and the guards, as far as the decision got. */
export function lookupSteps(
  kyma: Kyma,
  goal: Extract<Decision, { action: 'set' | 'hold' }>,
  catalogue: Catalogue,
): Step[] {
  const { module, channel } = goal;
  const release = catalogue.release(module);
  const offered = channel && channelsOf(release).get(channel);
  const released = offered ? [step('release', 'ok', `ModuleReleaseMeta ${module} gives ${channel} ${offered}`)] : [];
  const found = (name: string): Step => step('template', 'ok', `ModuleTemplate ${name}`);
  if (goal.action === 'set') {
    const guards = step('guards', 'ok', 'beta, internal, kymaSelector and the downgrade guard let it pass');
    return [...released, found(goal.template.metadata.name), guards];
  }
  const blocked = (name: string, next: string): Step => step(name, 'blocked', goal.message, next);
  const template =
    release || !channel ? templateName(module, goal.wanted ?? '') : sourceOf(kyma, goal, catalogue)?.metadata.name;
  const guarded = (next: string): Step[] => [...released, found(template ?? ''), blocked('guards', next)];
  switch (goal.reason) {
    case 'ReleaseMissing':
      return [blocked('release', `commit a ModuleReleaseMeta for ${module}`)];
    case 'ChannelMissing':
      return [blocked('release', `follow another channel, or: sluice promote ${module} --to ${channel} --version V`)];
    case 'TemplateMissing':
      return [...released, blocked('template', `commit the template of ${module}, or name a version that has one`)];
    case 'LabelMissing':
      return guarded('add the label to the Kyma');
    case 'TemplateAmbiguous':
      return [blocked('template', `keep one template of ${module} for channel ${channel}`)];
    case 'NotAllowed':
      return guarded(`label Kyma ${kyma.metadata.name} to match, or give it another version of ${module}`);
    case 'DependencyMissing':
    case 'DependencyOutOfRange':
    case 'DependencyDeadlock':
    case 'Required':
      return [...released, found(template ?? '')];
    case 'DowngradeHeld': {
      const consent = `sluice promote ${module} --to ${channel} --version ${goal.wanted} --rollback`;
      return guarded(`pin ${goal.wanted} on this Kyma, or consent for the channel: ${consent}`);
    }
  }
}
