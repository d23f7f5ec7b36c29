import { isKind } from '../api/builtin.ts';
import type { ModuleTemplate } from '../api/generated/types.ts';
import { TEMPLATE } from '../api/kinds.ts';
import { sortedBy } from '../base/text.ts';
import { type Declared, type DeclaredObject, declaredOfKind } from '../config/declared.ts';
import { joinPath } from '../files/tree.ts';
import { identityOf, templateName } from '../release/template.ts';
import { direction } from '../release/version.ts';
import type { Draft } from './draft.ts';
import { listInLandscape, listLike } from './kustomizations.ts';
import { defaultHome, folderOf, type Identity, objectPath, type Renaming } from './paths.ts';
import { fileLike, writtenAs } from './written.ts';

export type Template = DeclaredObject<ModuleTemplate>;
export type Version = Required<Identity>;

/** Where a new template goes in a landscape, and the template there whose place it follows. */
export interface TemplatePlace {
  file: string;
  landscape: string;
  model?: { template: Template; renaming: Renaming };
}

export function versionIn(template: ModuleTemplate): Version {
  const { module, version = '' } = identityOf(template);
  return { module, version };
}

export function isTemplateOf({ object }: DeclaredObject, module: string): boolean {
  return isKind(object, TEMPLATE) && versionIn(object).module === module;
}

/** A module's templates, lowest version first. The namespace matters only where the module is in several. */
export function templatesOf(declared: Declared, module: string, namespace: string): Template[] {
  const all = declaredOfKind(declared, TEMPLATE).filter(({ object }) => versionIn(object).module === module);
  const here = all.filter(({ object }) => object.metadata.namespace === namespace);
  return (here.length > 0 ? here : all).sort((a, b) =>
    direction(versionIn(a.object).version, versionIn(b.object).version) === 'upgrade' ? -1 : 1,
  );
}

export function templateOf(templates: Template[], { module, version }: Version): Template | undefined {
  return templates.find(({ object }) => object.metadata.name === templateName(module, version));
}

/** The version that a new one follows: 1.1.1 follows 1.1.0, even if there is a 2.0.0. */
export function predecessor(templates: Template[], version: string): Template | undefined {
  return (
    templates.findLast(({ object }) => direction(versionIn(object).version, version) === 'upgrade') ?? templates[0]
  );
}

/** Of the templates of other modules, one that has this resource is the best to follow. */
export function placeTemplate(declared: Declared, to: Version, namespace: string, resource?: string): TemplatePlace {
  const [landscape, name] = [declared.path, templateName(to.module, to.version)];
  const others = sortedBy(declaredOfKind(declared, TEMPLATE), ({ file }) => file);
  const template =
    predecessor(templatesOf(declared, to.module, namespace), to.version) ??
    others.findLast(({ object }) => object.spec?.resources?.some(({ name }) => name === resource)) ??
    others.at(-1);
  if (!template) return { file: joinPath(defaultHome(landscape, to.module), `templates/${name}.yaml`), landscape };
  const renaming = { from: versionIn(template.object), to, landscape };
  return { file: objectPath(template.file, renaming, name), landscape, model: { template, renaming } };
}

export async function listTemplate(draft: Draft, { file, landscape, model }: TemplatePlace): Promise<void> {
  if (model) await listLike(draft, file, model.template.file, model.renaming);
  else await listInLandscape(draft, file, landscape);
}

/** Gives the landscape a template from elsewhere in the repository: a shared file if it can, else a copy. Returns the file. */
export async function bringTemplate(draft: Draft, template: Template): Promise<string> {
  const place = placeTemplate(await draft.declared(), versionIn(template.object), draft.landscape.namespace);
  const { file, landscape, model } = place;
  if (model && folderOf(file) === folderOf(template.file)) {
    await listTemplate(draft, { ...place, file: template.file });
    return template.file;
  }
  const keepsCopies = model?.template.file.startsWith(joinPath(landscape, ''));
  if (!keepsCopies && (await listInLandscape(draft, template.file, landscape))) return template.file;
  const written = await writtenAs(draft, template);
  const { namespace } = (model ? await writtenAs(draft, model.template) : written).object.metadata;
  await draft.create(
    file,
    fileLike(written, { ...written.object, metadata: { ...written.object.metadata, namespace } }),
  );
  await listTemplate(draft, place);
  return file;
}
