import { execFileSync } from 'node:child_process';
import { needProgram } from './needs.ts';
import { yaml } from './objects.ts';

export const PLANTED = 'planted-c0rrect-horse';

/** A new age key, and a function that encrypts for it with the real sops. */
export function ageKey(context) {
  for (const program of ['sops', 'age-keygen']) needProgram(context, program);
  const key = execFileSync('age-keygen', { encoding: 'utf8', stdio: 'pipe' });
  const recipient = /age1\w+/.exec(key)[0];
  function encrypt(content, { type = 'yaml', only = '^(data|stringData)$' } = {}) {
    const input = typeof content === 'string' || content instanceof Uint8Array ? content : yaml(...[content].flat());
    const scope = only && type !== 'binary' && type !== 'dotenv' ? ['--encrypted-regex', only] : [];
    const args = ['encrypt', '--age', recipient, '--input-type', type, '--output-type', type, ...scope];
    return execFileSync('sops', [...args, '--filename-override', 'file'], { input, encoding: 'utf8' });
  }
  return { key, recipient, encrypt };
}
