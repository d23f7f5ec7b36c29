import { readFileSync } from 'node:fs';
import { isatty } from 'node:tty';
import { stripVTControlCharacters } from 'node:util';
import { parse } from 'yaml';
import { withTimeout } from '../base/clock.ts';
import { type Fields, isRecord, valueAt } from '../base/fields.ts';
import { redact } from '../base/redact.ts';
import { messageOf, oneLine } from '../base/text.ts';
import { ProgramMissingError, runProgram } from '../process/program.ts';

/** A user's `exec` section, and the cluster's section as the kubeconfig has it. */
export interface ExecPlugin {
  exec: Fields;
  cluster: Fields;
}

export interface PluginCredential {
  token?: string;
  cert?: string;
  key?: string;
  /** In milliseconds since the epoch, or Infinity if the plugin names no time. */
  expiresAt: number;
}

const CLUSTER_FIELDS = ['server', 'tls-server-name', 'insecure-skip-tls-verify', 'proxy-url', 'disable-compression'];
/** The cluster's extension of this name holds the plugin's settings, such as the shoot that gardenlogin is to open. */
const EXTENSION = 'client.authentication.k8s.io/exec';
/** Five minutes leave a person time to log in. */
const TIMEOUT_MS = 5 * 60_000;
const MAX_OUTPUT_BYTES = 2 ** 20;
const SECRET_NAME = /secret|token|passw|key|credential/i;
/** The shape of a token or a key: a long run of base64 that has a digit and a capital, or of hex. */
const TOKEN_LIKE = /(?<![\w+/.~-])(?=[\w+/.~-]*\d)(?=[\w+/.~-]*[A-Z])[\w+/.~-]{32,}=*|\b[\da-f]{32,}\b/g;
const REASON_LINES = 3;

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function clusterInfo(cluster: Fields): Fields {
  const file = cluster['certificate-authority'];
  const extension = listOf(cluster.extensions).find((entry) => valueAt(entry, ['name']) === EXTENSION);
  return {
    ...Object.fromEntries(CLUSTER_FIELDS.map((field) => [field, cluster[field] || undefined])),
    'certificate-authority-data': file ? readFileSync(String(file), 'base64') : cluster['certificate-authority-data'],
    config: valueAt(extension, ['extension']) ?? null,
  };
}

function environmentOf({ exec, cluster }: ExecPlugin, interactive: boolean): NodeJS.ProcessEnv {
  const own = listOf(exec.env)
    .filter(isRecord)
    .map(({ name, value }) => [name, String(value ?? '')]);
  const spec = { cluster: exec.provideClusterInfo ? clusterInfo(cluster) : undefined, interactive };
  const info = JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec });
  return { ...process.env, ...Object.fromEntries(own), KUBERNETES_EXEC_INFO: info };
}

function statusIn(output: string): unknown {
  try {
    return valueAt(parse(output, { logLevel: 'error' }), ['status']);
  } catch {
    // Drop the parser's message: it quotes the output, which holds credentials.
    return undefined;
  }
}

function credentialIn(output: string): PluginCredential | undefined {
  const status = statusIn(output);
  const [token, cert, key, expiry = ''] = ['token', 'clientCertificateData', 'clientKeyData', 'expirationTimestamp']
    .map((field) => valueAt(status, [field]))
    .map((value) => (value ? String(value) : undefined));
  if (!(token || cert) || !cert !== !key) return undefined;
  const expiresAt = Date.parse(expiry);
  return { token, cert, key, expiresAt: Number.isNaN(expiresAt) ? Number.POSITIVE_INFINITY : expiresAt };
}

/** The values that the plugin was given and that may be secret: its own variables, and any flag or variable so named. */
function secretsOf({ exec }: ExecPlugin, args: string[]): (string | undefined)[] {
  return [
    ...listOf(exec.env).map((entry) => String(valueAt(entry, ['value']) ?? '')),
    ...Object.entries(process.env).map(([name, value]) => (SECRET_NAME.test(name) ? value : undefined)),
    ...args.map((arg, index) => {
      const [, flag = '', value = args[index + 1]] = /^(-[^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
      return SECRET_NAME.test(flag) ? value : undefined;
    }),
  ];
}

/** The end of what a plugin said, which goes into logs and onto the status page. */
function reasonIn(errors: string, secrets: (string | undefined)[]): string {
  const lines = redact(stripVTControlCharacters(errors), secrets).replace(TOKEN_LIKE, '***').split('\n');
  return oneLine(
    lines
      .filter((line) => line.trim())
      .slice(-REASON_LINES)
      .join(' '),
    500,
  );
}

async function ask(plugin: ExecPlugin, signal: AbortSignal): Promise<PluginCredential> {
  const { command, interactiveMode } = plugin.exec;
  const args = listOf(plugin.exec.args).map(String);
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive)
    throw new Error('its interactiveMode is Always, and standard input is not a terminal');
  // A plugin prints its prompts and device codes on standard error.
  const { ok, exitCode, output, errors } = await runProgram(String(command), args, {
    env: environmentOf(plugin, interactive),
    terminal: { hasInput: interactive },
    maxBytes: MAX_OUTPUT_BYTES,
    signal,
  });
  const reason = reasonIn(errors, secretsOf(plugin, args));
  const credential = ok ? credentialIn(output.toString()) : undefined;
  if (credential) return credential;
  const failure = ok
    ? 'it printed no ExecCredential with a token, or with a certificate and its key'
    : `it ended with exit code ${exitCode}`;
  throw new Error(reason ? `${failure}: ${reason}` : failure);
}

/** Runs a credential plugin as kubectl does. The client library gives it no KUBERNETES_EXEC_INFO and no terminal. */
export async function runPlugin(plugin: ExecPlugin, signal: AbortSignal): Promise<PluginCredential> {
  const { command, installHint } = plugin.exec;
  try {
    return await withTimeout(TIMEOUT_MS, '5 min', signal, (stop) => ask(plugin, stop));
  } catch (error) {
    const isMissing = error instanceof ProgramMissingError;
    const cause = isMissing ? `is not found: ${installHint || 'install it'}` : `failed: ${messageOf(error)}`;
    throw new Error(`the credential plugin ${command} ${cause}`);
  }
}
