import type { Kyma, Manifest, ModuleReleaseMeta, ModuleTemplate } from '../../api/generated/types.ts';
import { KYMA, RELEASE, TEMPLATE } from '../../api/kinds.ts';
import { type Context, startCache } from '../../kube/context.ts';
import type { Reflector } from '../../kube/reflector.ts';
import type { Catalogue } from '../../release/catalogue.ts';
import { followTerms, releasedTemplates } from '../../release/followers.ts';
import { moduleOf } from '../../release/template.ts';

export interface KymaWorld extends Context {
  /** Indexed by `followTerms`. */
  kymas: Reflector<Kyma>;
  /** Indexed by the name of their Kyma. */
  manifests: Reflector<Manifest>;
  /** Indexed by the names of the templates that they point at. */
  releases: Reflector<ModuleReleaseMeta>;
  templates: Reflector<ModuleTemplate>;
  catalogue: Catalogue;
}

// No template has a space in its name.
const IS_MANDATORY = 'is mandatory';

export function kymaWorld(context: Context, manifests: Reflector<Manifest>): KymaWorld {
  const kymas = startCache(context, KYMA, { indexTerms: followTerms });
  const releases = startCache(context, RELEASE, {
    indexTerms: (release) => [...releasedTemplates(release), ...(release.spec?.mandatory ? [IS_MANDATORY] : [])],
  });
  const templates = startCache(context, TEMPLATE, {
    indexTerms: (template) => (template.spec?.channel ? [moduleOf(template) ?? ''] : []),
  });
  const catalogue: Catalogue = {
    release: (module) => releases.store.get(`${context.namespace}/${module}`),
    mandatoryReleases: () => releases.store.find(IS_MANDATORY),
    template: (name) => templates.store.get(`${context.namespace}/${name}`),
    channelTemplates: (module) => templates.store.find(module),
  };
  return { ...context, kymas, manifests, releases, templates, catalogue };
}
