import { posix } from 'node:path';
import { CONFIG_MAP, SECRET } from '../../api/builtin.ts';
import type { Finding } from '../../api/generated/types.ts';
import type { FieldPath, Fields } from '../../base/fields.ts';
import { formatPath, isRecord, valueAt } from '../../base/fields.ts';
import { redact } from '../../base/redact.ts';
import { mebibytes, number } from '../../base/text.ts';
import { LIMITS } from '../../files/limits.ts';
import { kustomizationIn } from '../../files/manifests.ts';
import type { FileCache, ParsedFile } from '../../files/objects/parsed-file.ts';
import { expandList } from '../../files/objects/read.ts';
import { attempt, inFile, LimitError, ReadError } from '../../files/problem.ts';
import type { EncryptedFile } from '../../files/sops/encrypted.ts';
import {
  asEncrypted,
  ENCRYPTED,
  encryptedYaml,
  isEncrypted,
  sealed,
  sealedVariables,
} from '../../files/sops/encrypted.ts';
import { editsEncrypted, hiddenFromKustomize, kindsEditedBy } from '../../files/sops/rules.ts';
import { holdsToken, tokenFor } from '../../files/sops/tokens.ts';
import { type File, type Folder, joinPath, type Located, type Tree } from '../../files/tree.ts';
import type { YamlDocument, YamlFile } from '../../files/yaml/parse.ts';
import { parseYaml } from '../../files/yaml/parse.ts';
import { asDocuments } from '../../files/yaml/print.ts';
import type { ChartInput } from './helm-charts.ts';
import { chartEntries, chartInput } from './helm-charts.ts';
import { findReferenced } from './kustomization.ts';
import { type Reference, type Role, referencesIn } from './references.ts';

export type InputFiles = Map<string, Uint8Array | { linkTo: string } | ChartInput>;

/** Collects all that kustomize may see of the tree, so that it can reach neither the host's files nor the network. */
export class Inputs {
  readonly files: InputFiles = new Map();
  readonly parsed = new Map<string, ParsedFile>();
  /** The files by their real paths, where `files` may have a path through a symlink. */
  readonly reached: string[] = [];
  readonly findings: Finding[] = [];
  readonly encrypted: EncryptedFile[] = [];
  /** The kustomization that each chart's output stands for. */
  readonly charts = new Map<string, string>();
  /** The file that edits the values of each kind, and a file that has encrypted ones. */
  private readonly edited = new Map<string, string>();
  private readonly encryptedKinds = new Map<string, string>();
  private bytes = 0;

  constructor(
    private readonly tree: Tree,
    private readonly cache: FileCache,
  ) {}

  async addFolder({ path, entry }: Located<Folder>): Promise<void> {
    const name = await kustomizationIn(this.tree, entry);
    const file = name ? await this.tree.find(joinPath(path, name)) : undefined;
    if (!name || file?.entry.kind !== 'file')
      throw new ReadError('invalid-kustomization', 'is a folder with no kustomization.yaml');
    this.reached.push(file.path);
    await this.addFile(joinPath(path, name), file.entry, 'config', path);
  }

  /** Call once all files are added. */
  refuseEditsOfEncrypted(): void {
    for (const [edited, by] of this.edited)
      for (const [kind, file] of this.encryptedKinds)
        if (editsEncrypted(edited, kind))
          throw new ReadError(
            ENCRYPTED,
            `${by} has vars or a replacement with a delimiter, which cannot edit the encrypted values of ${file}: encrypt the whole value as it is needed`,
          );
  }

  /** `folder` is where the file's own references start. */
  private async addFile(path: string, file: File, role: Role, folder: string, field: FieldPath = []): Promise<void> {
    if (role === 'data' || role === 'variables')
      return this.addData(path, file, role, field.includes('secretGenerator') ? SECRET.kind : CONFIG_MAP.kind);
    if (this.parsed.has(path)) return;
    const parsed = await this.cache.load(file);
    const yaml = parsed.parse();
    this.parsed.set(path, parsed);
    this.findings.push(...yaml.problems.map((problem) => inFile(path, problem)));
    if (isEncrypted(yaml)) return this.addEncrypted(path, yaml, role);
    this.keep(path, Buffer.from(yaml.text));
    for (const kind of yaml.documents.flatMap(({ value }) => kindsEditedBy(value))) this.edited.set(kind, path);
    for (const document of role === 'config' ? yaml.documents : []) {
      for (const reference of referencesIn(document.value))
        await this.blaming(path, document, reference.field, reference.path, this.follow(folder, reference));
      if (isRecord(document.value) && 'helmCharts' in document.value) await this.addCharts(path, folder, document);
    }
  }

  private async blaming(
    path: string,
    { locate }: YamlDocument,
    field: FieldPath,
    what: string,
    step: Promise<unknown>,
  ): Promise<void> {
    await attempt(this.findings, step, ({ code, message }) =>
      inFile(path, { code, message: redact(`${what} ${message}`), line: locate(field).line }),
    );
  }

  private async addData(path: string, file: File, role: Role, kind: string): Promise<void> {
    const bytes = await file.read(LIMITS.fileBytes);
    if (!bytes) throw new ReadError('limit-exceeded', `is past the limit of ${mebibytes(LIMITS.fileBytes)}`);
    const encrypted = asEncrypted(path, bytes);
    if (!encrypted) return this.keep(path, bytes);
    const isWhole = role === 'data';
    if (!isWhole && encrypted.format !== 'dotenv')
      throw new ReadError(ENCRYPTED, 'is encrypted whole: encrypt it with --input-type dotenv --output-type dotenv');
    this.encrypted.push({ ...encrypted, isWhole });
    this.encryptedKinds.set(kind, path);
    this.keep(path, Buffer.from(isWhole ? tokenFor(encrypted.text) : sealedVariables(encrypted.text)));
  }

  private addEncrypted(path: string, yaml: YamlFile, role: Role): void {
    if (role === 'config') throw new ReadError(ENCRYPTED, "is encrypted, and kustomize's own settings must be plain");
    const tokens = sealed(parseYaml(Buffer.from(yaml.text), 'kustomize'));
    this.findings.push(...hiddenFromKustomize(tokens).map((problem) => inFile(path, problem)));
    this.encrypted.push(encryptedYaml(path, yaml));
    for (const { value } of tokens.documents.flatMap(expandList))
      if (holdsToken(value)) this.encryptedKinds.set(String(valueAt(value, ['kind'])), path);
    this.keep(path, asDocuments(tokens.documents.map(({ value }) => value)));
  }

  /** Replaces `helmCharts` by a resource for each chart's output. */
  private async addCharts(path: string, folder: string, document: YamlDocument): Promise<void> {
    const { helmCharts, helmGlobals, resources, ...rest } = document.value as Fields;
    const outputs: string[] = [];
    for (const { entry, field } of chartEntries(document.value as Fields)) {
      const name = `.helm-chart-${outputs.length}.yaml`;
      outputs.push(name);
      this.charts.set(joinPath(folder, name), path);
      const input = chartInput(this.tree, folder, document.value as Fields, entry, (real) => this.reached.push(real));
      await this.blaming(
        path,
        document,
        field,
        formatPath(field),
        input.then((chart) => this.files.set(joinPath(folder, name), chart)),
      );
    }
    this.keep(path, asDocuments([{ ...rest, resources: [resources ?? [], outputs].flat() }]));
  }

  private async follow(folder: string, { path, role, field }: Reference): Promise<void> {
    const { path: real, entry } = await findReferenced(this.tree, folder, path);
    const named = posix.join(folder, path).replace(/\/$/, '').replace(/^\.$/, '');
    if (named.split('/')[0] === '..') throw new ReadError('invalid-path', 'leads out of the repository');
    this.reached.push(real);
    if (entry.kind === 'file') return this.addFile(named, entry, role, folder, field);
    // Plugin settings that a kustomization generates could name any file or URL, and we could not check those names.
    if (role !== 'yaml') throw new ReadError('invalid-kustomization', 'must be a file, not a folder');
    if (named !== real) this.files.set(named, { linkTo: real });
    await this.addFolder({ path: real, entry });
  }

  private keep(path: string, bytes: Uint8Array): void {
    this.files.set(path, bytes);
    this.bytes += bytes.length;
    if (this.files.size > LIMITS.files)
      throw new LimitError(`an overlay is past the limit of ${number(LIMITS.files)} files`);
    if (this.bytes > LIMITS.totalBytes)
      throw new LimitError(`an overlay is past the limit of ${mebibytes(LIMITS.totalBytes)}`);
  }
}
