import type { ModuleTemplate } from '../api/generated/types.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';
import { isRecord } from '../base/fields.ts';
import { allowedCodes } from '../marks/allow.ts';

export function templateName(module: string, version: string): string {
  return `${module}-${version}`;
}

export function moduleOf({ spec, metadata }: ModuleTemplate): string | undefined {
  const component = spec?.descriptor?.component;
  const componentName = isRecord(component) && typeof component.name === 'string' ? component.name : undefined;
  return spec?.moduleName || metadata.labels?.[LABEL.moduleName] || componentName?.split('/').at(-1);
}

export function versionOf({ spec, metadata }: ModuleTemplate): string | undefined {
  return spec?.version || metadata.annotations?.[ANNOTATION.moduleVersion];
}

/** A release finds its template by name, so the spec may leave out the module and the version. */
export function identityOf(template: ModuleTemplate): { module: string; version?: string } {
  const [, module = '', version] = /^(.+?)-(\d+\.\d+\.\d+.*)$/.exec(template.metadata.name) ?? [];
  return { module: moduleOf(template) ?? module, version: versionOf(template) ?? version };
}

/** Where a version's objects are. A `repo:` link comes with the digest under which sync stored its payload. */
export type ContentSource = { link: string; digest?: string };

export function contentSource(template: ModuleTemplate, resource = 'rawManifest'): ContentSource | undefined {
  const link = template.spec?.resources?.find(({ name }) => name === resource)?.link;
  if (!link) return undefined;
  const digest = storedDigest(template, link);
  return digest ? { link, digest } : { link };
}

/** The digest under which sync stored the payload of one of an object's `repo:` links. */
export function storedDigest({ metadata }: KubeObject, link: string): string | undefined {
  try {
    const digest: unknown = JSON.parse(metadata.annotations?.[ANNOTATION.payloads] ?? '{}')[link];
    return typeof digest === 'string' ? digest : undefined;
  } catch {
    return undefined;
  }
}

/** The codes that a template allows, of those that count on runtimes. Undefined for none, so that most Manifests omit the field. */
export function allowedOn(template: ModuleTemplate): string[] | undefined {
  const codes = allowedCodes(template).filter((code) => /^(crd-|namespace-changed$)/.test(code));
  return codes.length > 0 ? codes : undefined;
}
