import { posix } from 'node:path';

/** The folders of `src/` that do no I/O, from the bottom up. */
const PURE = [
  'base',
  'api',
  'marks',
  'files',
  'crd',
  'health',
  'olm',
  'release',
  'config',
  'checks',
  'promote',
  'preview',
  'explain',
];

/** Every folder of `src/`, from the bottom up. A folder may import only those before it. */
export const LAYERS = [
  ...PURE,
  ...['process', 'net', 'kube', 'sources', 'deploy', 'render', 'records', 'fleet'],
  ...['sync', 'modules', 'apps', 'extensions', 'self-service', 'transfer', 'webhook', 'checkout'],
  ...['controllers', 'agent', 'ui', 'sandbox', 'demo', 'cli'],
];

const IO = /^(node:(?!(buffer|crypto|path|util|zlib)$)|@kubernetes\/|(execa|pino|prom-client|tar)\b)/;

/** These serve any kind, so they import nothing that names one of Sluice's. */
const GENERIC = ['kube', 'deploy'];
const OWN_KINDS = /^(api\/kinds\.ts|(release|olm|config|checks|preview|explain)\/)/;

/** A file of `src/`, by its path from there, and what it imports. */
export type Imports = ReadonlyMap<string, { specifier: string; isTypeOnly: boolean }[]>;

function whyRefused(file: string, target: string): string | undefined {
  const [[from = '', ownFolder], [to = '', otherFolder]] = [file.split('/'), target.split('/')];
  if (LAYERS.indexOf(to) > LAYERS.indexOf(from)) return `${from}/ is below ${to}/`;
  if (from === 'controllers' && to === from && ownFolder !== otherFolder) return 'no controller imports another';
  return GENERIC.includes(from) && OWN_KINDS.test(target) ? `${from}/ knows no Sluice kind` : undefined;
}

function whyMisplaced(file: string): string | undefined {
  const [folder = '', ...rest] = file.split('/');
  if (rest.length === 0 || !LAYERS.includes(folder)) return 'it is in no layer: add its folder to scripts/layers.ts';
  return folder === 'controllers' && rest.length === 1
    ? 'each controller is a folder, and nothing lies beside them'
    : undefined;
}

/** An import links the two files or folders that hold its ends and lie side by side. */
function siblingsOf(file: string, target: string): string[] {
  const ends = [file.split('/'), target.split('/')];
  const depth = ends[0]?.findIndex((name, index) => name !== ends[1]?.[index]) ?? 0;
  return ends.map((names) => names.slice(0, depth + 1).join('/'));
}

function cyclesIn(links: Map<string, Set<string>>): string[] {
  const [cycles, done] = [[] as string[], new Set<string>()];
  function visit(node: string, trail: string[]): void {
    if (trail.includes(node))
      cycles.push(`${node}: import cycle ${[...trail.slice(trail.indexOf(node)), node].join(' → ')}`);
    if (trail.includes(node) || done.has(node)) return;
    for (const next of links.get(node) ?? []) visit(next, [...trail, node]);
    done.add(node);
  }
  for (const node of links.keys()) visit(node, []);
  return cycles;
}

/** Each import against the layers, and each cycle between files or folders. */
export function layerErrors(files: Imports): string[] {
  const errors = [...files.keys()].flatMap((file) => (whyMisplaced(file) ? [`${file}: ${whyMisplaced(file)}`] : []));
  const links = new Map<string, Set<string>>();
  function judge(file: string, specifier: string, isTypeOnly: boolean): string | undefined {
    const isPure = PURE.includes(file.split('/')[0] ?? '');
    if (!specifier.startsWith('.'))
      return isPure && !isTypeOnly && IO.test(specifier) ? 'a pure folder does no I/O' : undefined;
    const target = posix.join(posix.dirname(file), specifier);
    const [from = '', to = ''] = siblingsOf(file, target);
    links.set(from, (links.get(from) ?? new Set<string>()).add(to));
    return whyRefused(file, target);
  }
  for (const [file, imports] of files)
    for (const { specifier, isTypeOnly } of imports) {
      const reason = judge(file, specifier, isTypeOnly);
      if (reason) errors.push(`${file}: may not import ${specifier}: ${reason}`);
    }
  return [...errors, ...cyclesIn(links)];
}
