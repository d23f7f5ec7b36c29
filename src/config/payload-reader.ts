import { isKind } from '../api/builtin.ts';
import { remember } from '../api/collections.ts';
import type { Finding } from '../api/generated/types.ts';
import { CATALOG } from '../api/kinds.ts';
import { idOf, refOf, withNamespace } from '../api/object.ts';
import { isAllowed } from './allow.ts';
import { CatalogPayloads, type CatalogTools } from './catalog-payloads.ts';
import { findingAt, type Payload } from './declared.ts';
import { duplicateFinding } from './duplicates.ts';
import type { Sourced } from './load.ts';
import { findPayload, objectDigest, type PayloadLink, payloadDigest, payloadLinks } from './payloads.ts';
import { ReadError } from './problem.ts';

function isInAny(file: string, paths: ReadonlySet<string>): boolean {
  for (let end = file.length; end > 0; end = file.lastIndexOf('/', end - 1)) {
    if (paths.has(file.slice(0, end))) return true;
  }
  return false;
}

/** Follows the `repo:` links of one read of a repository. */
export class PayloadReader {
  private readonly byLink = new Map<string, Promise<Payload[]>>();
  /** Files and folders that links lead to, whether or not they are valid. */
  private readonly paths = new Set<string>();
  private readonly catalogs: CatalogPayloads;

  constructor(private readonly tools: CatalogTools) {
    this.catalogs = new CatalogPayloads(tools);
  }

  /** Whether the file is a payload, or in one. */
  covers(file: string): boolean {
    return isInAny(file, this.paths) || this.isOfCatalog(file);
  }

  /** Whether the file belongs to a catalog or a bundle, which have formats of their own. */
  isOfCatalog(file: string): boolean {
    return isInAny(file, this.catalogs.paths);
  }

  async linkedFrom(from: Sourced): Promise<Payload[]> {
    const payloads: Payload[] = [];
    for (const link of payloadLinks(from.item.object)) {
      const report = ({ code, message }: ReadError): Finding =>
        findingAt({ file: from.file, locate: from.item.locate }, link.field, {
          severity: isAllowed(from.item.object, code) ? 'warning' : 'error',
          code,
          message: `${link.link} ${message}`,
        });
      payloads.push(...((await this.tools.walker.attempt(this.follow(from, link), report)) ?? []));
    }
    return payloads;
  }

  private async follow(from: Sourced, { link }: PayloadLink): Promise<Payload[]> {
    const { tree, walker, loader, findings } = this.tools;
    const target = await findPayload(tree, link, from.file);
    if (isKind(from.item.object, CATALOG)) return this.catalogs.read(link, target, from.file);
    this.paths.add(target.path);
    return remember(this.byLink, link, async () => {
      const loaded = await loader.load(await walker.sourcesAt(target));
      findings.push(...loaded.findings);
      // A kustomization or a symlink in it can take files from elsewhere.
      for (const { file } of loaded.objects) this.paths.add(file);
      if (loaded.objects.length + loaded.findings.length === 0)
        throw new ReadError('missing-payload', 'holds no objects');
      return [{ link, path: target.path, ...this.content(loaded.objects) }];
    });
  }

  private content(sourced: Sourced[]): Pick<Payload, 'digest' | 'objects'> {
    const seen = new Map<string, Sourced>();
    const parts = sourced.map((source) => {
      const { item, namespace } = source;
      const object = namespace ? withNamespace(item.object, namespace) : item.object;
      const first = remember(seen, idOf(refOf(object)), () => source);
      if (first !== source) this.tools.findings.push(duplicateFinding(refOf(object), first, source));
      return {
        object,
        digest: namespace ? objectDigest(object) : remember(this.tools.digests, item, () => objectDigest(object)),
      };
    });
    return { objects: parts.map(({ object }) => object), digest: payloadDigest(parts.map(({ digest }) => digest)) };
  }
}
