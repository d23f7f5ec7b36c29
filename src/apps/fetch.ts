import type {
  FetchStep,
  GitFetch,
  HelmChartFetch,
  InlineFetch,
  LocalName,
  VersionSelection,
} from '../api/generated/types.ts';
import { lazy } from '../base/collections.ts';
import type { ReadSecret } from '../kube/secrets.ts';
import { secretsOf } from '../kube/secrets.ts';
import type { HostPolicy } from '../net/hosts.ts';
import type { Artifact } from '../sources/artifact.ts';
import { commitArtifact, folderOf } from '../sources/artifact.ts';
import { openIndexedChart, openRegistryChart } from '../sources/chart-repository.ts';
import { isLocal, parseGitAddress } from '../sources/git/address.ts';
import type { Fetcher } from '../sources/git/fetcher.ts';
import type { WantedRef } from '../sources/git/source.ts';
import { parseRef } from '../sources/git/source.ts';
import type { Download } from '../sources/http.ts';
import { openUrl } from '../sources/http.ts';
import { pollBundle } from '../sources/oci/bundle.ts';
import type { ImageOptions } from '../sources/oci/image.ts';
import { listTags, pollImage } from '../sources/oci/image.ts';
import { withoutVersion } from '../sources/oci/reference.ts';
import type { SignIns } from '../sources/oci/sign-ins.ts';
import { selectedTag } from '../sources/versions.ts';
import { asGitSecrets, login, registryLogin, requireSshKeys, withAppKeys } from './credentials.ts';
import type { Home } from './inline.ts';
import { inlineDigest, readInline } from './inline.ts';

/** What one of an App's fetch steps may use. */
export interface Fetching extends Home {
  hosts: HostPolicy;
  signal: AbortSignal;
  /** The step's Git mirror. */
  fetcher(): Fetcher;
  signIns: SignIns;
}

const MAX_DOWNLOAD_BYTES = 64 * 2 ** 20;

function required(text: string | undefined, field: string): string {
  if (text) return text;
  throw new Error(`${field} is missing`);
}

async function openGit(git: GitFetch, fetching: Fetching, readSecret: ReadSecret): Promise<Artifact> {
  const url = required(git.url, 'git.url');
  if (isLocal(url)) throw new Error("git.url names a folder on the agent's machine: use an https:, http: or SSH URL");
  const name = git.secretRef?.name;
  const selection = git.ref ? undefined : git.refSelection;
  const ref: WantedRef = selection
    ? { pickTag: (tags) => selectedTag(tags, selection) }
    : parseRef(git.ref?.replace(/^origin\//, ''));
  const spec = { url, ref, secretRef: name ? { name } : undefined };
  const isSsh = parseGitAddress(url).kind === 'ssh';
  if (isSsh) await requireSshKeys(readSecret, name);
  const fetched = await fetching.fetcher().fetch(spec, { ...fetching, readSecret: asGitSecrets(readSecret) });
  if (fetched.outcome !== 'fetched') throw new Error(isSsh ? withAppKeys(fetched.message) : fetched.message);
  return commitArtifact(fetched.commit);
}

function imageOptions({ cluster, namespace, hosts, signal, signIns }: Fetching, secretRef?: LocalName): ImageOptions {
  const name = secretRef?.name;
  return { signIns, hosts, signal, credentials: name ? registryLogin(secretsOf(cluster, namespace), name) : undefined };
}

function loginOf({ cluster, namespace }: Fetching, secretRef?: LocalName): Download['authorize'] {
  const name = secretRef?.name;
  return name ? () => login(secretsOf(cluster, namespace), name) : undefined;
}

async function withTag(image: string, selection: VersionSelection | undefined, options: ImageOptions): Promise<string> {
  return selection ? `${withoutVersion(image)}:${selectedTag(await listTags(image, options), selection)}` : image;
}

function openChart({ name, version, repository }: HelmChartFetch, fetching: Fetching): Promise<Artifact> {
  const query = {
    url: required(repository?.url, 'helmChart.repository.url'),
    name: required(name, 'helmChart.name'),
    version,
  };
  return /^oci:/i.test(query.url)
    ? openRegistryChart(query, imageOptions(fetching, repository?.secretRef))
    : openIndexedChart(query, {
        hosts: fetching.hosts,
        signal: fetching.signal,
        authorize: loginOf(fetching, repository?.secretRef),
      });
}

export interface AppArtifact extends Artifact {
  /** The contents of the files that came from Secrets. */
  secret?(): Promise<Uint8Array[]>;
}

async function openInline(inline: InlineFetch, home: Home): Promise<AppArtifact> {
  const read = lazy(() => readInline(inline, home));
  return {
    digest: await inlineDigest(inline, home),
    files: async () => folderOf((await read()).files),
    secret: async () => (await read()).secret,
  };
}

export async function openStep(step: FetchStep, fetching: Fetching): Promise<AppArtifact> {
  const { git, http, image, imgpkgBundle: bundle, helmChart, inline = {} } = step;
  if (git) return openGit(git, fetching, secretsOf(fetching.cluster, fetching.namespace));
  if (helmChart) return openChart(helmChart, fetching);
  const options = imageOptions(fetching, (image ?? bundle)?.secretRef);
  if (image) return pollImage(await withTag(required(image.url, 'image.url'), image.tagSelection, options), options);
  if (bundle)
    return pollBundle(
      await withTag(required(bundle.image, 'imgpkgBundle.image'), bundle.tagSelection, options),
      options,
    );
  if (!http) return openInline(inline, fetching);
  return openUrl({
    url: required(http.url, 'http.url'),
    hosts: fetching.hosts,
    signal: fetching.signal,
    maxBytes: MAX_DOWNLOAD_BYTES,
    authorize: loginOf(fetching, http.secretRef),
    sha256: http.sha256?.trim().toLowerCase(),
    archive: http.subPath ? 'required' : 'allowed',
  });
}
