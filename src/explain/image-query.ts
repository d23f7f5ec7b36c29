interface Reference {
  repository: string;
  tag?: string;
  digest?: string;
}

/** Also reads part of a reference, such as `:1.2` or `sha256:ab12`. A registry's port is no tag, since a path follows it. */
function partsOf(text: string): Reference {
  const [, repository = '', tag, digest] = /^(.*?)(?::([\w.-]+))??(?:(?:^|@)(sha\d+:\w*))?$/.exec(text) ?? [];
  return { repository, tag, digest };
}

function compare(wanted: Reference, image: string): boolean | string {
  const { repository, digest, tag = digest ? undefined : 'latest' } = partsOf(image);
  if (wanted.digest && digest) return digest.startsWith(wanted.digest);
  if (!repository.endsWith(wanted.repository)) return false;
  if (wanted.tag && tag) return tag.startsWith(wanted.tag);
  return Boolean(wanted.tag || wanted.digest) && `${image} is named by ${tag ? 'tag' : 'digest'} alone`;
}

/** Whether an image is the one that is searched for or, if only its registry could tell, why that is not known. */
export function imageQuery(query: string): (image: string) => boolean | string {
  // Scanners print Docker Hub's images in full, and manifests seldom do.
  const text = query.replace(/^(index\.)?docker\.io\/(library\/)?(?=.)/, '');
  const wanted = partsOf(text);
  return (image) => image.includes(text) || compare(wanted, image);
}
