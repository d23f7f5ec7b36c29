import type { Crd } from '../api/builtin.ts';
import { ConditionError } from '../api/conditions.ts';
import { TEMPLATE } from '../api/kinds.ts';
import { ANNOTATION } from '../api/names.ts';
import type { Unstructured } from '../api/object.ts';
import { systemClock } from '../base/clock.ts';
import { groupBy, remember } from '../base/collections.ts';
import { withValue } from '../base/fields.ts';
import { hashOf } from '../base/hash.ts';
import { count, listSome, messageOf } from '../base/text.ts';
import { isError } from '../checks/findings.ts';
import { error, info, type Raised, raise, warning } from '../checks/raised.ts';
import { type Declared, declaredOfKind } from '../config/declared.ts';
import { REPO_LINK } from '../config/payloads.ts';
import type { CrdValidator } from '../crd/validator.ts';
import type { Desired } from '../deploy/model.ts';
import { ReadError } from '../files/problem.ts';
import { sendable } from '../marks/sendable.ts';
import { type ModuleContent, ModuleContents } from '../modules/content.ts';
import { DEFAULT_HOSTS, type HostPolicy } from '../net/hosts.ts';
import type { Content, Contents, Variant } from '../preview/content/model.ts';
import type { ContentMove } from '../preview/content/moves.ts';
import { secretsIn } from '../preview/content/secrets.ts';
import { checkDefault, checkObjects, crdOfDefault, INVALID_TEMPLATE } from '../preview/content/templates.ts';
import { contentField, isInstalledBySluice, type VariantUse } from '../preview/content/variants.ts';
import { manifestSource } from '../release/source.ts';
import { MISSING_PROGRAM, RENDER_FAILED } from '../render/program.ts';

export interface FetchOptions {
  /** Without it, no connection is made. */
  fetch?: boolean;
  allowedHosts?: HostPolicy;
  ocmRegistry?: string;
}

/** docs/limits.md states this. */
const MOST_VARIANTS = 20;
const PAST_LIMIT = `a preview renders ${MOST_VARIANTS} sets of values of each version`;

/** Of each template's variants, those that match different overrides come first. */
function withinLimit<T extends { variant: Variant }>(uses: T[]): { kept: T[]; rest: T[][] } {
  const lists = Array.from(groupBy(uses, ({ variant }) => variant.template.hash).values(), (own) => {
    const groups = [...groupBy(own, ({ variant }) => manifestSource(variant.manifest).inputs?.matched.join()).values()];
    return [...groups.flatMap((group) => group.slice(0, 1)), ...groups.flatMap((group) => group.slice(1))];
  });
  return {
    kept: lists.flatMap((list) => list.slice(0, MOST_VARIANTS)),
    rest: lists.map((list) => list.slice(MOST_VARIANTS)),
  };
}

/** A generated value differs in each render, and is never the one that a runtime gets. */
function withoutGenerated({ object, generated = [] }: Desired): Unstructured {
  return generated.reduce(
    (rest, path) => withValue(rest, path, '(generated)'),
    generated[0] ? sendable(object) : object,
  ) as Unstructured;
}

type Loaded = Content & { lookups?: string[]; cause?: ReadError };

/** A download that fails here may well work for the agent. A chart that does not render will not. */
function failed(thrown: unknown, isChart: boolean, isLinked: boolean): Loaded {
  const cause = thrown instanceof ConditionError ? thrown.cause : thrown;
  // Runtimes do not fail for want of a program on this machine.
  if (cause instanceof ReadError && cause.code === MISSING_PROGRAM) return { unread: undefined, cause };
  if (isChart && cause instanceof ReadError) return { failure: messageOf(thrown), cause };
  if (!isLinked) return { failure: messageOf(thrown), cause: new ReadError('limit-exceeded', messageOf(cause)) };
  // A pull request chooses the address, so what is not a manifest must not be quoted into its comment.
  const unread = cause instanceof ReadError ? `its link gives no valid objects (${cause.code})` : messageOf(thrown);
  return { unread, isUnexpected: true };
}

/** Gets the objects of module versions with the agent's own loader, and checks them. */
export class RepoContents {
  private readonly loader: ModuleContents;
  private readonly loaded = new Map<string, Loaded>();
  private readonly validators = new Map<string, CrdValidator>();

  constructor(
    revisions: Declared[],
    private readonly options: FetchOptions = {},
  ) {
    const payloads = revisions
      .flatMap((declared) => declaredOfKind(declared, TEMPLATE))
      .flatMap(({ payloads }) => payloads);
    const byDigest = new Map(payloads.map(({ digest, objects }) => [digest, objects]));
    const { allowedHosts: hosts = DEFAULT_HOSTS, ocmRegistry: registry } = options;
    const access = {
      hosts,
      clock: systemClock,
      signal: new AbortController().signal,
      payload: async (digest: string) => byDigest.get(digest) ?? [],
    };
    this.loader = new ModuleContents(access, registry ? { registry } : undefined);
  }

  /** Loads and checks what `uses` get, and loads what `moves` start from. */
  async read(uses: VariantUse[], moves: ContentMove[] = []): Promise<Contents> {
    const { kept, rest } = withinLimit(uses);
    const getting = new Set(kept.map(({ variant }) => variant));
    const starts = new Set(
      moves.flatMap(({ before, after }) => (before && (!after || getting.has(after)) ? [before] : [])),
    );
    const needed = [...kept, ...withinLimit(Array.from(starts, (variant) => ({ variant }))).kept];
    const byTemplate = groupBy(
      needed.map(({ variant }) => variant),
      ({ template }) => template.hash,
    );
    await Promise.all(Array.from(byTemplate.values(), (variants) => this.loadAll(variants)));
    const compared = new Set(moves.map(({ after }) => after));
    const findings = (await Promise.all(this.joinFailures(kept).map((use) => this.check(use)))).flat();
    const [missing] = findings.filter(({ finding }) => finding.code === MISSING_PROGRAM);
    const notes = rest.flatMap(([first, ...others]) => {
      if (!first || compared.has(first.variant)) return [];
      const { template } = first.variant;
      const message = `${count(others.length + 1, 'more set')} of values for ${template.object.metadata.name} were not rendered`;
      return [raise(template, contentField(template), info('not-checked', message))];
    });
    return {
      of: ({ key }) => this.loaded.get(key) ?? { unread: PAST_LIMIT, isUnexpected: true },
      findings: [...findings.filter((one) => one.finding.code !== MISSING_PROGRAM || one === missing), ...notes],
      secrets: secretsIn(
        [...this.loaded.values()].flatMap((content) => ('objects' in content ? content.objects : [])),
        needed.map(({ variant }) => variant),
      ),
    };
  }

  /** A chart that fails whatever its values, as one that never ends does, is tried only once. */
  private async loadAll(variants: Variant[]): Promise<void> {
    const first = await this.load(variants[0] as Variant);
    const isHopeless = first.cause !== undefined && first.cause.code !== RENDER_FAILED;
    const all = await Promise.all(
      variants.map((variant, index) => (index === 0 || isHopeless ? first : this.load(variant))),
    );
    for (const [index, { key }] of variants.entries()) this.loaded.set(key, all[index] as Loaded);
  }

  private async load({ manifest }: Variant): Promise<Loaded> {
    const { chart, link = chart?.link, component } = manifestSource(manifest);
    if (!link && !component) return { unread: undefined };
    const isLinked = Boolean(component) || !link?.startsWith(REPO_LINK);
    if (component && !this.options.ocmRegistry)
      return { unread: 'it is an OCM component, so add --fetch and --ocm-registry to sluice diff' };
    if (isLinked && !this.options.fetch) return { unread: 'it is behind a link, so add --fetch to sluice diff' };
    try {
      const { objects, lookups }: ModuleContent = await this.loader.shared(manifest);
      return { objects: objects.map(withoutGenerated), lookups };
    } catch (thrown) {
      return failed(thrown, chart !== undefined, isLinked);
    }
  }

  /** Variants of a template that fail in the same way get one finding. */
  private joinFailures(uses: VariantUse[]): VariantUse[] {
    const groups = groupBy(uses, ({ variant: { key, template } }) => {
      const cause = this.loaded.get(key)?.cause;
      return cause ? `${template.hash} ${cause.message}` : key;
    });
    return Array.from(groups.values(), (own) => ({
      ...(own[0] as VariantUse),
      kymas: own.flatMap(({ kymas }) => kymas),
    }));
  }

  private async check(use: VariantUse): Promise<Raised[]> {
    const { variant, isRoutine } = use;
    const [content = { unread: undefined }, { template }] = [this.loaded.get(variant.key), variant];
    const { name } = template.object.metadata;
    if (content.cause) return [this.failureOf(use, content.cause)];
    if ('unread' in content && !content.unread && isInstalledBySluice(use)) {
      const message = `${name} has no content: add a resource named rawManifest or helmChart, or give its release an ocmComponentName`;
      this.loaded.set(variant.key, { failure: message });
      return [raise(template, ['spec'], error(INVALID_TEMPLATE, message))];
    }
    if ('unread' in content && content.unread && use.isNew)
      return [
        raise(
          template,
          contentField(template),
          (content.isUnexpected ? warning : info)(
            'not-checked',
            `the content of ${name} was not checked: ${content.unread}`,
          ),
        ),
      ];
    if (!('objects' in content)) return [];
    const crd = crdOfDefault(variant, content.objects);
    const lookups = `the chart of ${name} calls lookup, which finds nothing here, in ${listSome(content.lookups ?? [], 3)}`;
    const all = [
      ...checkObjects(variant, content.objects),
      ...(crd ? checkDefault(variant, await this.validatorOf(crd)) : []),
      ...(content.lookups?.length ? [raise(template, contentField(template), warning('chart-lookup', lookups))] : []),
    ];
    return all.filter(({ finding }) => !isRoutine || isError(finding));
  }

  private failureOf({ variant, kymas }: VariantUse, { code, message }: ReadError): Raised {
    const [{ template }, isSample] = [variant, kymas.length === 0];
    const { name, annotations } = template.object.metadata;
    // A sample may lack values that the real Kymas' labels will select, but no value mends a template's syntax.
    const mayLackValues =
      code === RENDER_FAILED && annotations?.[ANNOTATION.valueRules] && !/\bparse error (at|in) /.test(message);
    const isUnsure = isSample && (code === MISSING_PROGRAM || mayLackValues);
    const names = isSample ? '' : ` for ${listSome(kymas.map(({ metadata }) => metadata.name).sort(), 3)}`;
    const finding = isUnsure
      ? warning('not-checked', `${name}, which no known Kyma gets, was not rendered: ${message}`)
      : error(code, code === MISSING_PROGRAM ? message : `${name} does not render${names}: ${message}`);
    return raise(template, contentField(template), finding);
  }

  private async validatorOf(crd: Crd): Promise<CrdValidator> {
    // Imported late, because ajv's compiler and CEL are slow to load.
    const { CrdValidator } = await import('../crd/validator.ts');
    return remember(this.validators, hashOf(crd), () => new CrdValidator(crd));
  }
}
