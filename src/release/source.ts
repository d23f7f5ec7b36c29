import type { Kyma, Manifest } from '../api/generated/types.ts';
import { KLM, klmManifestName } from '../api/lifecycle-manager.ts';
import { ANNOTATION, FINALIZER, MODULE_NAMESPACE } from '../api/names.ts';
import type { ObjectRef } from '../api/object.ts';
import type { Fields } from '../base/fields.ts';
import { valueAt, withValue } from '../base/fields.ts';
import { canonicalJson } from '../base/hash.ts';
import type { ChartInputs, ChartSource } from './chart.ts';
import { chartInputs, chartOf } from './chart.ts';
import type { SetDecision } from './decision.ts';
import { hasBegun, installationOf, operationOf } from './installed.ts';
import { isClaimed } from './management.ts';
import { allowedOn, contentSource } from './template.ts';

/** The agent's settings that shape a module's objects. */
export interface ContentSettings {
  /** `--ocm-registry` is set, so a component counts for more than a link. */
  prefersOcm?: boolean;
  pullSecret?: string;
}

type Shape = Pick<ManifestSource, 'component' | 'localizeImages' | 'pullSecret'>;

/** What Sluice writes into a Manifest's `spec.install.source`. */
export interface ManifestSource {
  template?: string;
  link?: string;
  digest?: string;
  /** In place of a link. */
  chart?: ChartSource;
  inputs?: ChartInputs;
  /** What the previous version's chart last had. */
  earlier?: { version: string; inputs: ChartInputs };
  /** The OCM component. With it, the link is not read. */
  component?: string;
  /** Images are rewritten to the references in the component's descriptor. */
  localizeImages?: true;
  pullSecret?: string;
  /** The previous version's settings, if they were others. */
  previous?: Shape;
  /** Objects get lifecycle-manager's labels, as if they were of its Manifest of this name. */
  labelAs?: string;
  /** For objects that name no namespace. */
  defaultNamespace?: string;
  allow?: string[];
  associatedResources?: unknown;
}

export function manifestSource({ spec }: Manifest): ManifestSource {
  const source: Fields = spec?.install.source ?? {};
  const text = (name: string): string | undefined => (typeof source[name] === 'string' && source[name]) || undefined;
  const names = ['template', 'link', 'digest', 'component', 'pullSecret', 'labelAs', 'defaultNamespace'];
  return { ...source, ...Object.fromEntries(names.map((name) => [name, text(name)])) };
}

export function defaultNamespaceOf(manifest: Manifest): string {
  const { chart, defaultNamespace } = manifestSource(manifest);
  return chart?.namespace ?? defaultNamespace ?? MODULE_NAMESPACE;
}

export function managerOf(manifest: Manifest): ObjectRef | undefined {
  const { spec } = manifest;
  if (!spec?.manager) return undefined;
  const { group, version, kind, name, namespace } = spec.manager;
  return {
    apiVersion: [group, version].filter(Boolean).join('/'),
    kind,
    name,
    namespace: namespace || (manifestSource(manifest).chart?.namespace ?? MODULE_NAMESPACE),
  };
}

/** The template's default resource. One with no name is named as lifecycle-manager would name it. */
export function declaredDefault(manifest: Manifest): Fields {
  const [declared, { labelAs }] = [manifest.spec?.resource ?? {}, manifestSource(manifest)];
  const lacksName = labelAs && declared.kind && !valueAt(declared, ['metadata', 'name']);
  return lacksName ? withValue(declared, ['metadata', 'name'], labelAs) : declared;
}

/** Whether any of this version may have reached the runtime. A status from before versions were reported names none. */
function hasReached(current: Manifest, version: string): boolean {
  if (current.spec?.version !== version) return false;
  return operationOf(installationOf(current))
    ? hasBegun(current)
    : Boolean(current.metadata.finalizers?.includes(FINALIZER.uninstall));
}

function shapeIn({ component, localizeImages, pullSecret }: Shape): Shape {
  return { component, localizeImages, pullSecret };
}

function newShape(component: string | undefined, hasLink: boolean, { prefersOcm, pullSecret }: ContentSettings): Shape {
  const isFromOcm = component !== undefined && (prefersOcm || !hasLink);
  return shapeIn({ ...(isFromOcm && { component, localizeImages: true }), pullSecret });
}

/**
 * A version keeps the settings that it came with, also when a rollback returns to it. New settings can change every pod
 * of the fleet, so they arrive with a module's next version, which windows and rollouts pace.
 */
function shapeOf(
  { version, component }: SetDecision,
  hasLink: boolean,
  settings: ContentSettings,
  current: Manifest | undefined,
): Shape & Pick<ManifestSource, 'previous'> {
  const [was, running] = [current ? manifestSource(current) : {}, current?.spec?.version ?? ''];
  const hasRun = current !== undefined && hasReached(current, running);
  const kept = (shape: Shape): Shape => ({ ...shapeIn(shape), ...(!hasLink && { component }) });
  if (hasRun && running === version) return { ...kept(was), previous: was.previous };
  const [previousVersion, earlier] = [current?.metadata.annotations?.[ANNOTATION.previousVersion], was.previous ?? was];
  const shape = previousVersion === version ? kept(earlier) : newShape(component, hasLink, settings);
  // A version that never reached the runtime is no way back.
  const last = hasRun ? shapeIn(was) : previousVersion && shapeIn(earlier);
  return { ...shape, previous: last && canonicalJson(last) !== canonicalJson(shape) ? last : undefined };
}

/** A rollback is not paced, so it returns to the values that ran. It must not bring what labels have selected since. */
function inputsOf(
  kyma: Kyma,
  { template, version, isReturn }: SetDecision,
  current: Manifest | undefined,
): Pick<ManifestSource, 'inputs' | 'earlier'> {
  const [was, running] = [current ? manifestSource(current) : {}, current?.spec?.version ?? ''];
  const isMove = current !== undefined && running !== version && hasReached(current, running);
  const inputs =
    isReturn && was.earlier?.version === version
      ? was.earlier.inputs
      : isReturn && running === version
        ? was.inputs
        : undefined;
  return {
    inputs: inputs ?? chartInputs(kyma.metadata, template),
    earlier: isMove ? was.inputs && { version: running, inputs: was.inputs } : was.earlier,
  };
}

export function desiredSource(
  kyma: Kyma,
  decision: SetDecision,
  settings: ContentSettings,
  current?: Manifest,
): ManifestSource {
  const [{ template, module, component }, was] = [decision, current && manifestSource(current)];
  const [link, chart, isTheirWay] = [contentSource(template), chartOf(template), isClaimed(kyma)];
  return {
    template: template.metadata.name,
    ...(chart ? { chart } : link),
    ...inputsOf(kyma, decision, current),
    ...shapeOf(
      chart ? { ...decision, component: undefined } : decision,
      !chart && link !== undefined,
      settings,
      current,
    ),
    labelAs: was?.labelAs ?? (isTheirWay ? klmManifestName(kyma.metadata.name, module, component) : undefined),
    // Another namespace would mean deleting the objects and making them anew, so the first one stays.
    defaultNamespace: was ? was.defaultNamespace : isTheirWay ? KLM.defaultNamespace : undefined,
    allow: allowedOn(template),
    associatedResources: template.spec?.associatedResources,
  };
}
