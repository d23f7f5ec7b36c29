import { RELEASE, TEMPLATE } from '../api/kinds.ts';
import { declaredOfKind } from '../config/declared.ts';
import { REPO_LINK } from '../config/payloads.ts';
import { type Files, listFiles, readFiles } from '../files/contents.ts';
import { isWithin, Tree } from '../files/tree.ts';
import { HELM_RESOURCE } from '../release/chart.ts';
import { contentSource } from '../release/template.ts';
import { type Draft, isSameFile } from './draft.ts';
import type { Link } from './next-template.ts';
import { besideTemplate, payloadPath } from './paths.ts';
import type { Template, TemplatePlace, Version } from './templates.ts';

/** A file, under the empty name, or the files of a folder. */
export interface LocalContent {
  files: Files;
  /** Where it was read, as the user would write it. */
  origin: string;
  /** Its path from the root, if it lies in the repository. */
  path?: string;
}

/** What one resource of a template links to. */
export type Content = LocalContent | { url: string };

function linkedPath(template: Template | undefined, resource: string): string | undefined {
  const link = template && contentSource(template.object, resource)?.link;
  return template?.payloads.find((payload) => payload.link === link)?.path;
}

async function contentAt(draft: Draft, path: string): Promise<LocalContent | undefined> {
  const tree = new Tree(draft.root);
  const { entry } = (await tree.find(path)) ?? {};
  if (!entry) return undefined;
  const listed = entry.kind === 'file' ? new Map([['', { path, entry }]]) : await listFiles(tree, { path, entry });
  return { files: await readFiles(listed), origin: path };
}

/** The files that a resource of a template links to in the repository. */
export async function linkedContent(
  draft: Draft,
  template: Template | undefined,
  resource: string,
): Promise<LocalContent | undefined> {
  const path = linkedPath(template, resource);
  return path === undefined ? undefined : contentAt(draft, path);
}

function isSame(a: Files, b: Files | undefined): boolean {
  return a.size === b?.size && [...a].every(([name, bytes]) => isSameFile(bytes, b.get(name)));
}

export async function hasContent(
  draft: Draft,
  template: Template,
  resource: string,
  content: Content,
): Promise<boolean> {
  if ('url' in content) return contentSource(template.object, resource)?.link === content.url;
  if (content.path !== undefined && content.path === linkedPath(template, resource)) return true;
  return isSame(content.files, (await linkedContent(draft, template, resource))?.files);
}

/** A landscape that reads a payload's folder, but not its template, would apply the payload to its control plane. */
async function isInOtherLandscape(draft: Draft, path: string, { file, landscape }: TemplatePlace): Promise<boolean> {
  const folders = path.split('/').map((_, depth, names) => names.slice(0, depth).join('/'));
  const folder = folders.find((one) => !isWithin(file, one));
  if (folder === undefined || isWithin(folder, landscape)) return false;
  const declared = await draft.declared(folder);
  return declaredOfKind(declared, TEMPLATE).length + declaredOfKind(declared, RELEASE).length > 0;
}

async function placeContent(
  draft: Draft,
  place: TemplatePlace,
  { module, version }: Version,
  resource: string,
  files: Files,
): Promise<string> {
  const extension = resource !== HELM_RESOURCE.chart ? '.yaml' : files.has('') ? '.tgz' : '';
  const like = linkedPath(place.model?.template, resource);
  const path = like && place.model && payloadPath(like, place.model.renaming, extension);
  if (path && !(await isInOtherLandscape(draft, path, place))) return path;
  const stems: Record<string, string> = {
    [HELM_RESOURCE.chart]: `chart-${version}`,
    [HELM_RESOURCE.values]: `values/${version}`,
    [HELM_RESOURCE.overrides]: `values/${version}-overrides`,
  };
  return besideTemplate(place.file, module, (stems[resource] ?? `manifests/${version}`) + extension);
}

/** Writes a resource's files as a payload of this version, and returns the link to it. */
export async function storeContent(
  draft: Draft,
  place: TemplatePlace,
  version: Version,
  [name, content]: [string, Content],
): Promise<Link> {
  if ('url' in content) return { name, link: content.url };
  // Versions can share a chart, by naming the one that the previous version has.
  if (content.path !== undefined && content.path === linkedPath(place.model?.template, name))
    return { name, link: REPO_LINK + content.path };
  const path = await placeContent(draft, place, version, name, content.files);
  const existing = content.path === path ? undefined : await contentAt(draft, path);
  if (existing && !isSame(content.files, existing.files))
    throw new Error(`${path} already exists and differs from ${content.origin}: move it away, or release that one`);
  for (const [inner, bytes] of content.files) await draft.create(inner ? `${path}/${inner}` : path, bytes);
  return { name, link: REPO_LINK + path };
}
