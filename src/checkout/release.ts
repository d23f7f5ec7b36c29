import { join } from 'node:path';
import type { Finding } from '../api/generated/types.ts';
import { sortFindings } from '../checks/findings.ts';
import type { Declared } from '../config/declared.ts';
import { isWithin } from '../files/tree.ts';
import type { Draft } from '../promote/draft.ts';
import { type AddedVersion, addVersion } from '../promote/new-version.ts';
import { type ChannelMove, describeMove, setChannel } from '../promote/set-channel.ts';
import { applyChange, type ChangeOptions, type ChangeReport, inWorkspace, refusal, type Workspace } from './change.ts';
import { type ReadInputs, type ReleaseInputs, readInputs } from './release-inputs.ts';

export interface ReleaseOptions extends ChangeOptions, ReleaseInputs {
  channel?: string;
}

export interface ReleaseResult extends ChangeReport, Partial<ChannelMove> {
  outcome: 'released' | 'unchanged' | 'refused';
  module: string;
  version: string;
  /** The template's file. */
  template?: string;
}

type Made = AddedVersion & { move?: ChannelMove };

/** The copy of an input is a payload, but the input itself would be a file like any other. */
function refuseStrayInputs({ objects, errors, path }: Declared, { inRepo }: ReadInputs): void {
  const payloads = [...objects.values()].flatMap((one) => one.payloads.map((payload) => payload.path));
  const read = [...objects.values(), ...errors].map(({ file = '' }) => file);
  const stray = inRepo.find((input) => !payloads.includes(input) && read.some((file) => isWithin(file, input)));
  if (stray)
    throw new Error(
      `${stray} is read as part of ${path || 'the repository'}, so sync would apply it to the control plane: move it out of there, or name it in .sluiceignore`,
    );
}

/** A refused release has written no copy, so a finding in one is shown in the file that it came from. */
function atOrigins(findings: Finding[], { files }: Draft, { contents }: ReadInputs): Finding[] {
  const origins = new Map<Uint8Array | undefined, string>();
  for (const content of contents.values())
    if ('files' in content) for (const [name, bytes] of content.files) origins.set(bytes, join(content.origin, name));
  return findings.map((finding) => ({ ...finding, file: origins.get(files.get(finding.file ?? '')) ?? finding.file }));
}

async function releaseIn(workspace: Workspace, options: ReleaseOptions): Promise<ReleaseResult> {
  const [{ onDisk, bases, folder }, { channel }] = [workspace, options];
  const inputs = await readInputs(folder, options);
  const { module, version, inRepo } = inputs;
  const { errors } = await onDisk.declared();
  // A chart that already lies in its place reads as broken YAML until a template links to it.
  const unreadable = errors.filter(({ file = '' }) => !inRepo.some((input) => isWithin(file, input)));
  if (unreadable.length > 0) return { ...refusal(unreadable), module, version, channel };

  const { outcome, made, findings, ...report } = await applyChange<Made>(workspace, {
    async make(draft) {
      const added = await addVersion(draft, inputs);
      const declared = await draft.declared();
      refuseStrayInputs(declared, inputs);
      if (channel === undefined || declared.errors.length > 0) return added;
      return { ...added, move: await setChannel(draft, { module, version, channel }, bases) };
    },
    subject: ({ move }) => (move ? describeMove(module, move) : `${module}: add ${version}`),
  });
  const result = { module, version, template: made.template, channel, ...made.move, ...report };
  if (outcome === 'refused') return { outcome, ...result, findings: atOrigins(findings, onDisk, inputs) };
  if (outcome === 'unchanged') return { outcome, ...result, findings };
  return { outcome: 'released', ...result, findings: sortFindings([...findings, ...made.notes, ...inputs.notes]) };
}

/** Adds a version of a module, and perhaps sets a channel to it, unless the preview of that change has errors. */
export function release(options: ReleaseOptions): Promise<ReleaseResult> {
  return inWorkspace(options, (workspace) => releaseIn(workspace, options));
}
