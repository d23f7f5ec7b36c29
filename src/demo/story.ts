import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { conditionOf, currentReady } from '../api/conditions.ts';
import type { Extension, Kyma } from '../api/generated/types.ts';
import { ROLLOUT_POLICY } from '../api/kinds.ts';
import { keyOf } from '../api/object.ts';
import { shortCommit } from '../base/text.ts';
import { previewCheckout } from '../checkout/diff.ts';
import { historyLines } from '../explain/history-text.ts';
import { type KymaModule, reportedModules } from '../explain/modules.ts';
import { versionText } from '../explain/phrases.ts';
import { readHistory } from '../extensions/runs.ts';
import { renderText } from '../preview/render/text.ts';
import { colors, print } from '../process/output.ts';
import { STUCK_LABEL } from '../sandbox/workloads.ts';
import { git } from '../sources/git/program.ts';
import type { FleetView } from './fleet.ts';
import { commitAll, LANDSCAPE, type Stage } from './stage.ts';

export const RELEASE_FILE = 'modules/keda/prod/module-release-meta.yaml';
const SUBJECT = 'keda: regular 1.0.0 → 1.1.0';

export function heading(text: string): void {
  print(`\n${colors.bold(text)}`);
}

export function indented(lines: string[]): void {
  for (const line of lines) print(line && `   ${line}`);
}

/** Edits a file of the checkout, and prints what `sluice diff` says of that. */
async function editAndPreview({ checkout, namespace }: Stage, path: string, from: string, to: string): Promise<void> {
  const file = join(checkout, path);
  await writeFile(file, (await readFile(file, 'utf8')).replace(from, to));
  const previews = await previewCheckout({ repo: checkout, path: [LANDSCAPE], namespace });
  indented([
    colors.dim(`$ sluice diff --path ${LANDSCAPE}`),
    ...previews.flatMap((preview) => renderText(preview, colors).split('\n')),
  ]);
}

function keda(kyma: Kyma | undefined): KymaModule | undefined {
  return kyma && reportedModules(kyma).find(({ name }) => name === 'keda');
}

function narrateProgress(fleet: FleetView, commit: string): () => void {
  const startedAt = Date.now();
  let isOver = false;
  function say(who: string, what: string): void {
    if (!isOver)
      indented([`${colors.dim(`${((Date.now() - startedAt) / 1000).toFixed(1)} s`)}  ${who.padEnd(8)} ${what}`]);
  }
  fleet.syncs.store.onChange((before, after) => {
    if (before?.status?.appliedRevision !== commit && after?.status?.appliedRevision === commit)
      say('sync', `applied ${shortCommit(commit)}`);
  });
  fleet.kymas.store.onChange((before, after) => {
    const [was, is] = [keda(before), keda(after)];
    if (after && is && (!was || versionText(was) !== versionText(is) || was.state !== is.state)) {
      say(
        after.metadata.name,
        `keda ${versionText(is)} ${is.state === 'Ready' ? colors.green(is.state) : colors.yellow(is.state)}`,
      );
    }
  });
  return () => {
    isOver = true;
  };
}

/** `woken` collects the keys of the Kymas that the agent reconciles. */
export async function tellStory(stage: Stage, fleet: FleetView, woken: Set<string>): Promise<void> {
  const { checkout } = stage;
  heading(`2. The agent syncs ${LANDSCAPE} from Git, and installs each Kyma's modules`);
  await fleet.settled(await git(checkout, ['rev-parse', 'HEAD']));
  indented(await fleet.table('keda'));

  heading(`3. Someone edits one line of ${RELEASE_FILE}, and previews it`);
  await editAndPreview(stage, RELEASE_FILE, 'version: 1.0.0', 'version: 1.1.0');

  heading(`4. They commit "${SUBJECT}", and the fleet rolls`);
  woken.clear();
  const commit = await commitAll(checkout, SUBJECT);
  const stopNarrating = narrateProgress(fleet, commit);
  await fleet.settled(commit, (kyma) => keda(kyma)?.channel !== 'regular' || keda(kyma)?.installedVersion === '1.1.0');
  stopNarrating();

  heading('5. Only the Kymas that follow regular were woken');
  indented(await fleet.table('keda', { heading: 'WOKEN', cell: (kyma) => (woken.has(keyOf(kyma)) ? 'yes' : 'no') }));
}

const [GOOD, BROKEN] = ['1.1.0', '1.1.1'];

const POLICY = {
  ...ROLLOUT_POLICY,
  metadata: { name: 'careful' },
  spec: { waves: [{ selector: { matchLabels: { tier: 'canary' } } }], progressDeadline: '3s', onFailure: 'Rollback' },
};

function hasBroken(kyma: Kyma): boolean {
  return [keda(kyma)?.installedVersion, keda(kyma)?.wantedVersion].includes(BROKEN);
}

async function writeRelease(checkout: string): Promise<void> {
  async function derive(from: string, change = (text: string): string => text): Promise<void> {
    const text = (await readFile(join(checkout, from), 'utf8')).replaceAll(GOOD, BROKEN);
    await writeFile(join(checkout, from.replace(GOOD, BROKEN)), change(text));
  }
  await derive(`modules/keda/manifests/${GOOD}.yaml`, (text) =>
    text.replace('kind: Deployment\nmetadata:\n', `$&  labels:\n    ${STUCK_LABEL}: "true"\n`),
  );
  await derive(`modules/keda/templates/keda-${GOOD}.yaml`);
  await derive(RELEASE_FILE);
  await appendFile(join(checkout, 'modules/keda/templates/kustomization.yaml'), `  - keda-${BROKEN}.yaml\n`);
  await writeFile(join(checkout, LANDSCAPE, 'rollout-policy.yaml'), stringify(POLICY));
  await appendFile(join(checkout, LANDSCAPE, 'kustomization.yaml'), '  - rollout-policy.yaml\n');
}

export async function tellOfBrokenRelease({ checkout }: Stage, fleet: FleetView): Promise<void> {
  heading(`6. The next commit ships keda ${BROKEN}, which never starts, and a policy that makes shop-eu the canary`);
  const exposed = new Set<string>();
  fleet.kymas.store.onChange((_, kyma) => void (kyma && hasBroken(kyma) && exposed.add(kyma.metadata.name)));
  await writeRelease(checkout);
  const commit = await commitAll(checkout, `keda: regular ${GOOD} → ${BROKEN}`);
  const stopNarrating = narrateProgress(fleet, commit);
  const verdict = (): string | undefined =>
    fleet.rollouts.store
      .all()
      .map((rollout) => conditionOf(rollout, 'Ready'))
      .find((ready) => ready?.reason === 'RolledBack')?.message;
  await fleet.settled(commit, (kyma) => verdict() !== undefined && !hasBroken(kyma));
  stopNarrating();
  indented([colors.red(verdict() ?? '')]);

  heading('7. The canary is back on the good version, and nobody else saw the broken one');
  indented(
    await fleet.table('keda', {
      heading: `GOT ${BROKEN}`,
      cell: ({ metadata }) => (exposed.has(metadata.name) ? 'yes' : 'no'),
    }),
  );
}

const CATALOG_FILE = 'catalog/ledger.yaml';
const FIRST_ENTRY = '  - name: ledger.v1.0.0\n';
const NEW_ENTRIES = [
  ['1.1.0', '1.0.0'],
  ['2.0.0', '1.1.0'],
].map(([version, replaced]) => `  - name: ledger.v${version}\n    replaces: ledger.v${replaced}\n`);

export async function tellOfExtension(stage: Stage, fleet: FleetView): Promise<void> {
  const { checkout, namespace, controlPlane } = stage;
  function installed(version: string): Promise<void> {
    const hasIt = (extension: Extension): boolean =>
      currentReady(extension)?.status === 'True' && extension.status?.installedBundle?.version === version;
    return fleet.until(() => fleet.extensions.store.all().some(hasIt));
  }
  heading(`8. A commit adds two bundles to channel stable in ${CATALOG_FILE}, which an Extension follows`);
  await installed('1.0.0');
  await editAndPreview(stage, CATALOG_FILE, FIRST_ENTRY, FIRST_ENTRY + NEW_ENTRIES.join(''));
  await commitAll(checkout, 'ledger: stable 1.0.0 → 2.0.0');

  heading('9. It walks there one healthy step at a time, and runs its migration Job before each');
  await installed('2.0.0');
  const history = await readHistory(controlPlane.cluster, namespace, 'ledger');
  indented([colors.dim('$ sluice history ledger'), ...historyLines(history)]);
}
