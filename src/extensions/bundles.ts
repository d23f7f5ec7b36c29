import { type Crd, crdsIn, type Secret } from '../api/builtin.ts';
import { ConditionError } from '../api/conditions.ts';
import type { Catalog, Extension } from '../api/generated/types.ts';
import { hashOf } from '../base/hash.ts';
import { listSome, messageOf } from '../base/text.ts';
import type { Context } from '../kube/context.ts';
import { contentSecrets } from '../olm/app.ts';
import { BundleError } from '../olm/bundle/error.ts';
import { type Rendered, renderBundle } from '../olm/bundle/render.ts';
import type { Bundle } from '../olm/model.ts';
import type { Digested } from '../render/cache.ts';
import { RenderCache } from '../render/cache.ts';
import { SignIns } from '../sources/oci/sign-ins.ts';
import { type FetchedBundle, withBundle } from './origins.ts';
import { type Pin, pinnedDigest } from './pins.ts';

/** A bundle, rendered for one Extension. */
export interface Prepared extends Omit<Rendered, 'objects' | 'warnings'>, Digested {
  secrets: Secret[];
  crds: Crd[];
  pin: Pin;
}

/** Fetches and renders a bundle once for each Extension and set of parameters. */
export class Bundles {
  private readonly cache = new RenderCache<Prepared>({
    sizeOf: (prepared) => JSON.stringify([prepared, [...prepared.plans]]).length,
  });
  private readonly signIns = new SignIns();

  constructor(private readonly context: Context) {}

  async prepare(
    extension: Extension,
    catalog: Catalog,
    bundle: Bundle,
    parameters: Record<string, string>,
    pins: Pin[],
  ): Promise<Prepared> {
    const { name, namespace = '' } = extension.metadata;
    const key = hashOf([bundle, namespace, name, parameters]);
    const pinned = pinnedDigest(pins, bundle);
    const fetchAndRender = async (): Promise<Prepared> => {
      try {
        if (bundle.problem) throw new BundleError('InvalidBundle', bundle.problem);
        return await withBundle(this.context, catalog, bundle, { key, pinned, signIns: this.signIns }, (fetched) =>
          this.render(extension, bundle, parameters, fetched),
        );
      } catch (error) {
        if (error instanceof BundleError) throw new ConditionError(error.reason, error.message);
        const source = `${bundle.image ?? bundle.name}${pinned ? `@${pinned}` : ''}`;
        throw new ConditionError('BundleUnavailable', `cannot read ${source}: ${messageOf(error)}`);
      }
    };
    return this.cache.get(key, fetchAndRender, { digest: pinned });
  }

  private async render(
    extension: Extension,
    bundle: Bundle,
    parameters: Record<string, string>,
    { documents, digest, movedTo }: FetchedBundle,
  ): Promise<Prepared> {
    const { namespace = '' } = extension.metadata;
    if (movedTo) {
      const message = `${bundle.image} was ${digest} and is now ${movedTo}, which is not deployed: release it as a new version`;
      await this.context.reporter.event(extension, 'Warning', 'ContentChanged', message);
    }
    const { objects, warnings, ...rest } = renderBundle(documents, { namespace, parameters });
    if (warnings.length > 0) {
      const message = `${bundle.name}: ${listSome(warnings, 3, '; ')}`;
      await this.context.reporter.event(extension, 'Warning', 'UnknownFields', message);
    }
    const pin = { name: bundle.name, version: bundle.version, image: bundle.image, digest };
    return { ...rest, digest, crds: crdsIn(objects), pin, secrets: contentSecrets(extension, objects) };
  }
}
