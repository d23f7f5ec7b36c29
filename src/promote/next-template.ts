import type { ModuleTemplate, TemplateSpec } from '../api/generated/types.ts';
import { TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { mapStrings } from '../base/fields.ts';
import { HELM_RESOURCE } from '../release/chart.ts';
import { templateName } from '../release/template.ts';
import { versionPattern } from './paths.ts';
import { type Version, versionIn } from './templates.ts';

export const RAW_MANIFEST = 'rawManifest';
const CONTENT: string[] = [RAW_MANIFEST, ...Object.values(HELM_RESOURCE)];

export type Link = NonNullable<TemplateSpec['resources']>[number];
type Marks = Record<string, string | undefined>;

/** What a new version says for itself. A field that is present but undefined removes what the previous one had. */
export interface Settings {
  labels?: Marks;
  annotations?: Marks;
  spec?: TemplateSpec;
  /** The resources that are not its content. */
  resources?: Link[];
}

function present(marks: Marks): Record<string, string> | undefined {
  const entries = Object.entries(marks).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** A label or annotation that is the module's version follows it. A requirement names another module's version. */
function movedOn(marks: Marks = {}, from: string, to: string): Marks {
  const isVersion = (name: string, value = ''): boolean =>
    !name.startsWith('requires.sluice.dev/') && [from, `v${from}`].includes(value);
  return Object.fromEntries(
    Object.entries(marks).map(([name, value]) => [name, isVersion(name, value) ? value?.replace(from, to) : value]),
  );
}

/** What still holds of the previous version. A waiver, a descriptor and links to its own files do not. */
function carriedOver(previous: ModuleTemplate, version: string, isChart: boolean): Settings {
  const [{ metadata, spec = {} }, from] = [previous, versionIn(previous).version || version];
  const { channel, resources = [], info, ...rest } = spec;
  const annotations = { ...movedOn(metadata.annotations, from, version), [ANNOTATION.allow]: undefined };
  return {
    labels: { ...movedOn(metadata.labels, from, version), [LABEL.channel]: undefined },
    annotations: {
      ...annotations,
      [ANNOTATION.allowDowngrade]: undefined,
      ...(!isChart && { [ANNOTATION.namespace]: undefined }),
    },
    spec: { ...rest, info: mapStrings(info, (text) => text.replace(versionPattern(from), version)) },
    resources: resources.filter(({ name, link }) => !CONTENT.includes(name) && !versionPattern(from).test(link)),
  };
}

/** The template of a new version, whose content is in `links`. */
export function nextTemplate(
  { module, version, settings }: Version & { settings: Settings },
  { links, previous, namespace }: { links: Link[]; previous?: ModuleTemplate; namespace?: string },
): ModuleTemplate {
  const isChart = links.some(({ name }) => name === HELM_RESOURCE.chart);
  const carried = previous ? carriedOver(previous, version, isChart) : {};
  const order = (previous?.spec?.resources ?? []).map(({ name }) => name);
  const rank = ({ name }: Link): number => (order.includes(name) ? order.indexOf(name) : order.length);
  const resources = [...links, ...(settings.resources ?? carried.resources ?? [])].sort((a, b) => rank(a) - rank(b));
  const identity = { moduleName: module, version };
  return {
    ...TEMPLATE,
    metadata: {
      name: templateName(module, version),
      namespace,
      labels: present({ ...carried.labels, ...settings.labels }),
      annotations: present({ ...carried.annotations, ...settings.annotations }),
    },
    spec: { ...identity, ...carried.spec, ...settings.spec, ...identity, resources, descriptor: {} },
  } as ModuleTemplate;
}
