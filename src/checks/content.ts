import type { Manifest, ModuleTemplate } from '../api/generated/types.ts';
import { hashOf } from '../base/hash.ts';
import { withoutNulls } from '../files/objects/clean.ts';
import { chartIdentity, chartOf } from '../release/chart.ts';
import { manifestSource } from '../release/source.ts';
import { contentSource } from '../release/template.ts';

/** What a version gives to runtimes, small enough to keep for each template in an inventory. */
export interface VersionContent {
  /** The payload's digest, the link or the OCM component. A payload that only moves to another path is the same. */
  source?: string;
  /** A digest of the default resource, the manager and the associated resources. */
  settings: string;
  /** A chart's. */
  namespace?: string;
}

function settingsOf(resource: unknown, manager: unknown, associated: unknown): string {
  const kinds = Array.isArray(associated) ? associated.map((kind) => hashOf(kind)).sort() : [];
  return hashOf(withoutNulls({ resource, manager, kinds })).slice(0, 16);
}

export function templateContent(template: ModuleTemplate): VersionContent {
  const { data, manager, associatedResources } = template.spec ?? {};
  const [source, chart] = [contentSource(template), chartOf(template)];
  const settings = settingsOf(data, manager, associatedResources);
  return chart
    ? { source: chartIdentity(chart), settings, namespace: chart.namespace }
    : { source: source?.digest ?? source?.link, settings };
}

export function manifestContent(manifest: Manifest): VersionContent {
  const [{ spec }, { chart, digest, link, component, associatedResources }] = [manifest, manifestSource(manifest)];
  return {
    source: chart ? chartIdentity(chart) : (digest ?? link ?? component),
    settings: settingsOf(spec?.resource, spec?.manager, associatedResources),
  };
}

/** A template with no link gets its objects from the OCM component that its release names. */
export function withComponent(content: VersionContent, component: string | undefined): VersionContent {
  return { ...content, source: content.source ?? component };
}

export function isSameContent(a: VersionContent, b: VersionContent): boolean {
  return a.source === b.source && a.settings === b.settings;
}
