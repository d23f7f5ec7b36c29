import type { ModuleReleaseMeta } from '../api/generated/types.ts';
import { RELEASE } from '../api/kinds.ts';
import { sortedBy } from '../base/text.ts';
import { type Declared, declaredOfKind } from '../config/declared.ts';
import { joinPath } from '../files/tree.ts';
import { MANDATORY } from '../release/channels.ts';
import { templateName } from '../release/template.ts';
import type { Draft } from './draft.ts';
import { listInLandscape, listLike } from './kustomizations.ts';
import { defaultHome, objectPath } from './paths.ts';
import { unknownModule } from './plan.ts';
import { bringTemplate, isTemplateOf, type Template, templateOf, templatesOf, type Version } from './templates.ts';
import { verifyAddition } from './verify.ts';
import { asNeighbour, fileLike, writtenAs } from './written.ts';

/** The version's template, which is first brought into the landscape if it is only in the origin. */
async function ensureTemplate(draft: Draft, origin: Declared, wanted: Version): Promise<Template> {
  const [{ module, version }, { namespace }, before] = [wanted, draft.landscape, await draft.declared()];
  const [own, others] = [templatesOf(before, module, namespace), templatesOf(origin, module, namespace)];
  if (own.some(({ object }) => object.spec?.channel))
    throw new Error(
      `the templates of ${module} name their own channels, which a ModuleReleaseMeta would overrule: write it by hand, with every channel`,
    );
  if (own.length + others.length === 0) throw unknownModule(before, module);
  const template = templateOf([...own, ...others], wanted);
  if (!template)
    throw new Error(`there is no ModuleTemplate ${templateName(module, version)}: add it with sluice release`);
  if (own.includes(template)) return template;
  const file = await bringTemplate(draft, template);
  const after = await draft.declared();
  verifyAddition(before, after, file, (one) => isTemplateOf(one, module));
  return templateOf(templatesOf(after, module, namespace), wanted) ?? template;
}

/** Who may have the module, and where its content is, stay as they are in the origin. */
function releaseAfter(
  origin: ModuleReleaseMeta | undefined,
  { module, version, channel }: Version & { channel: string },
  namespace: string | undefined,
): ModuleReleaseMeta {
  const { channels, mandatory, ...settings } = origin?.spec ?? {};
  const offer = channel === MANDATORY ? { mandatory: { version } } : { channels: [{ channel, version }] };
  const metadata = { name: module, namespace, labels: origin?.metadata.labels };
  return { ...RELEASE, metadata, spec: { moduleName: module, ...settings, ...offer } } as ModuleReleaseMeta;
}

/**
 * Gives a landscape its first release of a module, and returns the file. The module's templates and its other release
 * are looked for in `originPath`.
 */
export async function addRelease(draft: Draft, offer: Version & { channel: string }, originPath = ''): Promise<string> {
  const [{ module }, origin] = [offer, await draft.declared(originPath)];
  const template = await ensureTemplate(draft, origin, offer);
  const before = await draft.declared();
  const landscape = before.path;
  const neighbour = sortedBy(declaredOfKind(before, RELEASE), ({ file }) => file).at(-1);
  const source = declaredOfKind(origin, RELEASE).find(({ object }) => object.metadata.name === module);
  const style = neighbour && asNeighbour(await writtenAs(draft, neighbour));
  const { namespace } = (style ?? (await writtenAs(draft, template))).object.metadata;
  const release = releaseAfter(source?.object, offer, namespace && template.object.metadata.namespace);
  const renaming = { from: { module: neighbour?.object.metadata.name ?? module }, to: { module }, landscape };
  const file = neighbour
    ? objectPath(neighbour.file, renaming, `${module}-release`)
    : joinPath(defaultHome(landscape, module), 'module-release-meta.yaml');
  await draft.create(file, fileLike(style, release));
  await (neighbour ? listLike(draft, file, neighbour.file, renaming) : listInLandscape(draft, file, landscape));
  const after = await draft.declared();
  verifyAddition(before, after, file, (one) => one.file === file || isTemplateOf(one, module));
  return file;
}
