import { groupBy } from '../base/collections.ts';
import { isRecord, valueAt } from '../base/fields.ts';
import { redact } from '../base/redact.ts';
import { count, messageOf, oneLine } from '../base/text.ts';
import { type HttpRequest, httpRequest } from '../net/http.ts';
import { authorizationOf, type HttpCredentials, secretsIn } from './git/credentials.ts';

export interface InstantQuery extends Pick<HttpRequest, 'hosts' | 'signal' | 'timeoutMs'> {
  address: string;
  query: string;
  /** The label whose value names each series. Without it, the query must give one number, which has the name ''. */
  label?: string;
  credentials?: HttpCredentials;
}

/** Enough for 100,000 series. */
const MAX_BYTES = 32 * 2 ** 20;

/** A value is a time and a text, which may be `NaN` or `+Inf`. */
function numberIn(value: unknown): number {
  const text = valueAt(value, [1]);
  return typeof text === 'string' && text ? Number(text.replace(/Inf$/, 'Infinity')) : Number.NaN;
}

function valuesIn(data: unknown, label: string | undefined): Map<string, number[]> {
  const { resultType, result } = isRecord(data) ? data : {};
  const series =
    resultType === 'scalar' ? [{ value: result }] : resultType === 'vector' && Array.isArray(result) && result;
  if (!series) throw new Error(`the query gives a ${resultType}: it must give an instant vector or a scalar`);
  if (!label && series.length > 1)
    throw new Error(`the query gives ${count(series.length, 'series', 'series')}: aggregate them, or set runtimeLabel`);
  const byName = groupBy(series, (one) => (label ? valueAt(one, ['metric', label]) : ''));
  if (byName.size === 1 && byName.has(undefined)) throw new Error(`no series of the query has the label ${label}`);
  return new Map(
    [...byName].flatMap(([name, own]) =>
      typeof name === 'string' ? [[name, own.map((one) => numberIn(valueAt(one, ['value'])))] as const] : [],
    ),
  );
}

function dataIn(status: number, body: Buffer): unknown {
  const text = body.toString();
  let answer: unknown;
  try {
    answer = JSON.parse(text);
  } catch {
    throw new Error(`the answer is HTTP ${status}, and is not JSON`);
  }
  const { status: outcome, error, warnings, data } = isRecord(answer) ? answer : {};
  if (status !== 200 || outcome !== 'success')
    throw new Error(`the answer is HTTP ${status}${outcome === 'error' ? `: ${error}` : ', with no result'}`);
  // A warning can mean that a part of the data is missing. Some versions list mere hints here too.
  const warning = [warnings ?? []].flat().find((one) => !String(one).startsWith('PromQL info'));
  if (warning) throw new Error(`the answer may be incomplete: ${warning}`);
  return data;
}

/** Asks Prometheus for the present values. No series is an empty result, and any other failure throws. */
export async function instantQuery({
  address,
  query,
  label,
  credentials = {},
  ...limits
}: InstantQuery): Promise<Map<string, number[]>> {
  try {
    const { status, body } = await httpRequest({
      ...limits,
      url: `${address.replace(/\/+$/, '')}/api/v1/query`,
      method: 'POST',
      headers: { 'Content-Type': 'application/x-www-form-urlencoded' },
      body: Buffer.from(new URLSearchParams({ query }).toString()),
      authorization: authorizationOf(credentials),
      ca: credentials.ca,
      maxBytes: MAX_BYTES,
    });
    return valuesIn(dataIn(status, body), label);
  } catch (error) {
    throw new Error(oneLine(redact(messageOf(error), secretsIn(credentials)), 300));
  }
}
