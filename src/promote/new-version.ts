import type { Finding, ModuleTemplate } from '../api/generated/types.ts';
import { LABEL } from '../api/names.ts';
import { canonicalJson } from '../base/hash.ts';
import { listSome } from '../base/text.ts';
import { warning } from '../checks/raised.ts';
import type { Declared } from '../config/declared.ts';
import { REPO_LINK } from '../config/payloads.ts';
import { isWithin } from '../files/tree.ts';
import { HELM_RESOURCE } from '../release/chart.ts';
import { type Content, hasContent, linkedContent, storeContent } from './contents.ts';
import type { Draft } from './draft.ts';
import { type Link, nextTemplate, RAW_MANIFEST, type Settings } from './next-template.ts';
import { versionPattern } from './paths.ts';
import { findRelease } from './plan.ts';
import {
  bringTemplate,
  isTemplateOf,
  listTemplate,
  placeTemplate,
  predecessor,
  type Template,
  templateOf,
  templatesOf,
  type Version,
  versionIn,
} from './templates.ts';
import { verifyAddition } from './verify.ts';
import { asNeighbour, fileLike, withoutComments, writtenAs } from './written.ts';

export interface NewVersion extends Version {
  /** By the name of the template's resource. */
  contents: Map<string, Content>;
  settings: Settings;
}

export interface AddedVersion {
  /** The template's file. */
  template: string;
  notes: Finding[];
}

function differingFields(wanted: object = {}, actual: object = {}): string[] {
  const has = new Map<string, unknown>(Object.entries(actual));
  // A setting that is false is the same as none.
  const isSame = (name: string, value: unknown): boolean =>
    canonicalJson([value || null]) === canonicalJson([has.get(name) || null]);
  return Object.entries(wanted).flatMap(([name, value]) => (isSame(name, value) ? [] : name));
}

async function refuseOtherContent(
  draft: Draft,
  template: Template,
  { module, version, contents, settings }: NewVersion,
): Promise<void> {
  const { metadata, spec } = (await writtenAs(draft, template)).object;
  const differing = [
    ...differingFields(settings.spec, spec).map((name) => `spec.${name}`),
    ...differingFields(
      { ...settings.labels, ...settings.annotations },
      { ...metadata.labels, ...metadata.annotations },
    ),
  ];
  for (const [name, content] of contents) if (!(await hasContent(draft, template, name, content))) differing.push(name);
  if (differing.length > 0)
    throw new Error(
      `${module} ${version} is already in ${template.file}, and differs in ${listSome(differing)}: a version never changes, so choose a new one`,
    );
}

/** A chart keeps the previous version's values and overrides unless it is given others, each in a file of its own. */
async function withCarriedValues(
  draft: Draft,
  given: NewVersion['contents'],
  previous: Template | undefined,
): Promise<NewVersion['contents']> {
  const contents = new Map(given);
  for (const name of given.has(HELM_RESOURCE.chart) ? [HELM_RESOURCE.values, HELM_RESOURCE.overrides] : []) {
    const content = given.get(name) ?? (await linkedContent(draft, previous, name));
    if (content) contents.set(name, content);
  }
  return contents;
}

function changesToReview(previous: ModuleTemplate | undefined, next: ModuleTemplate): Finding[] {
  if (!previous) return [];
  const [from, { name, labels }] = [versionIn(previous).version, next.metadata];
  const lifted = [LABEL.beta, LABEL.internal].filter(
    (gate) => previous.metadata.labels?.[gate] === 'true' && labels?.[gate] !== 'true',
  );
  const isStale = from && versionPattern(from).test(canonicalJson([next.spec?.data, next.spec?.manager]));
  return [
    ...lifted.map((gate) =>
      warning('gate-lifted', `${name} lacks the label ${gate} of ${from}, so more Kymas may have it`),
    ),
    ...(isStale
      ? [warning('stale-version', `the default resource or the manager of ${name} still names ${from}`)]
      : []),
  ];
}

function overruledManifest(declared: Declared, { module, contents }: NewVersion, namespace: string): Finding[] {
  const component = findRelease(declared, module, namespace)?.object.spec?.ocmComponentName;
  const message = `an agent with --ocm-registry installs the component ${component}, and not this manifest: publish the version there too`;
  return component && contents.has(RAW_MANIFEST) ? [warning('ocm-component', message)] : [];
}

async function writeVersion(
  draft: Draft,
  request: NewVersion,
  previous: Template | undefined,
): Promise<AddedVersion & { links: Link[] }> {
  const [resource] = request.contents.keys();
  const place = placeTemplate(await draft.declared(), request, draft.landscape.namespace, resource);
  const links: Link[] = [];
  for (const content of await withCarriedValues(draft, request.contents, previous))
    links.push(await storeContent(draft, place, request, content));
  const model = place.model && (await writtenAs(draft, place.model.template));
  const written = previous && (await writtenAs(draft, previous));
  const { namespace } = (model ?? written)?.object.metadata ?? {};
  const next = nextTemplate(request, { links, previous: written?.object, namespace });
  const style = written
    ? withoutComments(written, (comment) => versionPattern(versionIn(written.object).version).test(comment))
    : model && asNeighbour(model);
  await draft.create(place.file, fileLike(style, next));
  await listTemplate(draft, place);
  return { template: place.file, links, notes: changesToReview(written?.object, next) };
}

/** Adds a version's payloads and its template to the landscape. A version that is there with this content is left alone. */
export async function addVersion(draft: Draft, request: NewVersion): Promise<AddedVersion> {
  const [{ module, version }, { namespace }, before] = [request, draft.landscape, await draft.declared()];
  const own = templatesOf(before, module, namespace);
  const known = own.length > 0 ? own : templatesOf(await draft.declared(''), module, namespace);
  const existing = templateOf(known, request);
  if (existing) await refuseOtherContent(draft, existing, request);
  if (existing && own.length > 0) return { template: existing.file, notes: [] };
  const { template, links, notes } = existing
    ? { template: await bringTemplate(draft, existing), links: [], notes: [] }
    : await writeVersion(draft, request, predecessor(known, version));
  // A payload that already lay in its place was read as objects for the control plane until now.
  const isLinked = (file: string): boolean => links.some(({ link }) => isWithin(REPO_LINK + file, link));
  const after = await draft.declared();
  verifyAddition(before, after, template, (one) => isTemplateOf(one, module) || isLinked(one.file));
  const all = [...notes, ...overruledManifest(after, request, namespace)];
  return { template, notes: all.map((note) => ({ ...note, file: template })) };
}
