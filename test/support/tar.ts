import { Header } from 'tar';

/** A tar of exactly these entries, each a header's fields and its `content`. */
export function rawTar(...entries) {
  const blocks = entries.flatMap(({ content = '', ...fields }) => {
    const [header, body] = [Buffer.alloc(512), Buffer.from(content)];
    new Header({ type: 'File', mode: 0o644, size: body.length, ...fields }).encode(header);
    return [header, body, Buffer.alloc(-body.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

/** `{path: content}` of every file, and `-> target` for a symlink. */
export async function contentsOf(folder, prefix = '') {
  const contents = {};
  for (const [name, entry] of await folder.list()) {
    if (entry.kind === 'folder') Object.assign(contents, await contentsOf(entry, `${prefix}${name}/`));
    else if (entry.kind === 'file') contents[prefix + name] = String(await entry.read(2 ** 24));
    else contents[prefix + name] = `-> ${await entry.target()}`;
  }
  return contents;
}
