import { CONFIG_MAP, CRD, SECRET, sameKind } from '../../api/builtin.ts';
import { OWN_KINDS } from '../../api/kinds.ts';
import type { TypeMeta } from '../../api/object.ts';
import { type FieldPath, formatPath, isRecord, valueAt } from '../../base/fields.ts';
import type { Problem } from '../problem.ts';
import type { YamlDocument, YamlFile } from '../yaml/parse.ts';
import { ENCRYPTED, isForOperator } from './encrypted.ts';
import { CIPHERTEXT_START, holdsToken, isTokenOfNonText, pathsWhere, typeOfCiphertext } from './tokens.ts';

const ONLY_DATA = "encrypt only what is secret, as with sops --encrypted-regex '^(data|stringData)$'";
const IDENTITY = ['apiVersion', 'kind', 'metadata'];
/** Fields by which kustomize finds, merges or rewrites things. */
const STRUCTURAL =
  /^(name|namespace|image|kind|apiVersion|\w+Name|port|containerPort|mountPath|selector|matchLabels|labels)$/;

function problemAt({ locate }: YamlDocument, path: FieldPath, why: string): Problem {
  return { code: ENCRYPTED, message: `${formatPath(path)} is encrypted, ${why}`, line: locate(path).line };
}

function misplacedToken(document: YamlDocument): Problem | undefined {
  const [paths, type] = [pathsWhere(document.value, holdsToken), document.value as TypeMeta];
  const [first, identity] = [paths[0], paths.find(([field]) => IDENTITY.includes(String(field)))];
  if (identity) return problemAt(document, identity, `and an object's kind and metadata must be plain: ${ONLY_DATA}`);
  if (!first || typeof type.apiVersion !== 'string') return undefined;
  if ([CRD, ...OWN_KINDS].some((kind) => sameKind(kind, type)))
    return problemAt(document, first, `and Sluice shows and copies the fields of a ${type.kind}: move it to a Secret`);
  const isTextOnly = sameKind(type, SECRET) || sameKind(type, CONFIG_MAP);
  const notText = paths.find((path) => path.length === 2 && isTokenOfNonText(valueAt(type, path)));
  return isTextOnly && notText
    ? problemAt(document, notText, 'and is not text: put it in quotes, with sops edit')
    : undefined;
}

/** Ciphertext is never an object's value, and a token may stand only where nothing but the cluster reads it. */
export function encryptionProblem({ text, isSealed }: YamlFile, document: YamlDocument): Problem | undefined {
  const { value } = document;
  if (isSealed) return isRecord(value) ? misplacedToken(document) : undefined;
  const [path] = text.includes(CIPHERTEXT_START) && !isForOperator(value) ? pathsWhere(value, typeOfCiphertext) : [];
  if (!path) return undefined;
  const why = valueAt(value, ['sops', 'mac'])
    ? 'and nothing decrypts this file'
    : 'and the file lacks the sops field that decrypts it';
  return problemAt(document, path, why);
}

/** kustomize sees only tokens, so it would silently fail to match or rewrite these fields. */
export function hiddenFromKustomize({ documents }: YamlFile): Problem[] {
  const isStructural = (path: FieldPath): boolean =>
    path.at(-1) === '$patch' ||
    (!/^(data|stringData|binaryData)$/.test(String(path[0])) &&
      path
        .slice(-2)
        .some(
          (step, index, { length }) =>
            STRUCTURAL.test(String(step)) && (index === length - 1 || /selector|abels$/.test(String(step))),
        ));
  return documents.flatMap((document) => {
    const path = pathsWhere(document.value, holdsToken).find(isStructural);
    return path ? [problemAt(document, path, `and kustomize must be able to read it: ${ONLY_DATA}`)] : [];
  });
}

/** The kinds whose values a kustomization, or a file of replacements, takes apart or edits. `*` stands for any. */
export function kindsEditedBy(value: unknown): string[] {
  const ends = [valueAt(value, ['replacements']) ?? value]
    .flat()
    .flatMap((one) => [valueAt(one, ['source']), valueAt(one, ['targets'])].flat());
  const split = ends.filter((end) => valueAt(end, ['options', 'delimiter']));
  const kinds = split.map((end) => String(valueAt(end, ['kind']) ?? valueAt(end, ['select', 'kind']) ?? '*'));
  return [...kinds, ...(Array.isArray(valueAt(value, ['vars'])) ? [ANY_BUT_SECRET] : [])];
}

const ANY_BUT_SECRET = 'vars';

/** kustomize would edit the token in place of the value. */
export function editsEncrypted(edited: string, encrypted: string): boolean {
  return edited === '*' || edited === encrypted || (edited === ANY_BUT_SECRET && encrypted !== SECRET.kind);
}
