import { isKind } from '../api/builtin.ts';
import type { Finding } from '../api/generated/types.ts';
import { CATALOG } from '../api/kinds.ts';
import { idOf, refOf, withNamespace } from '../api/object.ts';
import { remember } from '../base/collections.ts';
import { attempt, inFile, ReadError } from '../files/problem.ts';
import { isWithin } from '../files/tree.ts';
import { isAllowed } from '../marks/allow.ts';
import { HELM_RESOURCE } from '../release/chart.ts';
import { CatalogPayloads, type CatalogTools } from './catalog-payloads.ts';
import { type ChartCache, ChartPayloads } from './chart-payloads.ts';
import { type Declaration, findingAt, type Payload } from './declared.ts';
import { duplicateFinding } from './duplicates.ts';
import { healthRuleFindings } from './health-rules.ts';
import type { LoadedTree } from './load.ts';
import { findPayload, holdsItsLink, objectDigest, type PayloadLink, payloadDigest } from './payloads.ts';
import type { Sourced } from './sourced.ts';

function isInAny(file: string, paths: ReadonlySet<string>): boolean {
  for (let end = paths.size && file.length; end > 0; end = file.lastIndexOf('/', end - 1)) {
    if (paths.has(file.slice(0, end))) return true;
  }
  return false;
}

/** Follows the `repo:` links of one read of a repository. */
export class PayloadReader {
  private readonly byLink = new Map<string, Promise<Payload[]>>();
  /** Files and folders that links lead to, whether or not they are valid. */
  private readonly paths = new Set<string>();
  /** Files elsewhere that a kustomization or a symlink in a payload takes in, and the link to that payload. */
  private readonly borrowed = new Map<string, string>();
  private readonly catalogs: CatalogPayloads;
  private readonly charts: ChartPayloads;

  constructor(private readonly tools: CatalogTools & { charts: ChartCache }) {
    this.charts = new ChartPayloads(tools);
    this.catalogs = new CatalogPayloads(tools);
  }

  /** Whether the file is a payload, or in one. */
  covers(file: string): boolean {
    return isInAny(file, this.paths) || this.borrowed.has(file) || this.hasOwnFormat(file);
  }

  /** Whether the file belongs to a catalog, a bundle or a chart, which have formats of their own. */
  hasOwnFormat(file: string): boolean {
    return isInAny(file, this.catalogs.paths) || isInAny(file, this.charts.paths);
  }

  /** Reports files that a kustomization lists for the control plane, but that stay off it because a payload uses them. */
  contested(overlays: LoadedTree['overlays']): Finding[] {
    return overlays.flatMap(({ path, objects }) => {
      const taken = objects.filter(({ file }) => this.borrowed.has(file) && !isInAny(file, this.paths));
      if (taken.length === 0 || objects.every(({ file }) => this.covers(file))) return [];
      return taken.map(({ file }) =>
        inFile(path, {
          code: 'duplicate-object',
          message: `${file} is listed here for the control plane, and is also in the payload ${this.borrowed.get(file)}: give each a file of its own`,
        }),
      );
    });
  }

  async linkedFrom(from: Sourced): Promise<Payload[]> {
    const payloads: Payload[] = [];
    for (const link of from.links) {
      const report = ({ code, message }: ReadError): Finding =>
        findingAt({ file: from.file, locate: from.item.locate }, link.field, {
          severity: isAllowed(from.item.object, code) ? 'warning' : 'error',
          code,
          message: `${link.link} ${message}`,
        });
      payloads.push(...((await attempt(this.tools.findings, this.follow(from, link), report)) ?? []));
    }
    return payloads;
  }

  private async follow(from: Sourced, { link, resource = '' }: PayloadLink): Promise<Payload[]> {
    const { tree, finder, loader, findings } = this.tools;
    const target = await findPayload(tree, link, from.file);
    if (isKind(from.item.object, CATALOG)) return this.catalogs.read(link, target, from.file, from.item.object);
    if (Object.values<string>(HELM_RESOURCE).includes(resource))
      return remember(this.byLink, `${resource} ${link}`, () => this.charts.read(link, resource, target));
    this.paths.add(target.path);
    const payloads = await remember(this.byLink, link, async () => {
      const loaded = await loader.load(await finder.sourcesAt(target));
      findings.push(...loaded.findings, ...(await healthRuleFindings(loaded.objects)));
      const [secret] = loaded.encrypted;
      if (secret)
        throw new ReadError(
          'invalid-payload',
          `holds the encrypted file ${secret.path}, and a module's objects go to every runtime undecrypted: take the secret out`,
        );
      const borrowed = [...new Set(loaded.objects.map(({ file }) => file))].filter(
        (file) => !isWithin(file, target.path),
      );
      for (const file of borrowed) this.borrowed.set(file, link);
      if (loaded.objects.length + loaded.findings.length === 0)
        throw new ReadError('missing-payload', 'holds no objects');
      return [{ link, path: target.path, borrowed, ...this.content(loaded.objects) }];
    });
    if (payloads.some(({ borrowed }) => borrowed?.includes(from.file))) throw holdsItsLink();
    return payloads;
  }

  private content(sourced: Sourced[]): Pick<Payload, 'digest' | 'objects'> {
    const seen = new Map<string, Declaration>();
    const parts = sourced.map((source) => {
      const { item, namespace } = source;
      const object = namespace ? withNamespace(item.object, namespace) : item.object;
      const place = { file: source.file, locate: item.locate };
      const first = remember(seen, idOf(refOf(object)), () => place);
      if (first !== place) this.tools.findings.push(duplicateFinding(refOf(object), first, place));
      return {
        object,
        digest: namespace ? objectDigest(object) : remember(this.tools.digests, item, () => objectDigest(object)),
      };
    });
    return { objects: parts.map(({ object }) => object), digest: payloadDigest(parts.map(({ digest }) => digest)) };
  }
}
