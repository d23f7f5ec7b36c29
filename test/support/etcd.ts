import { expect, inject, onTestFinished } from 'vitest';
import { ownCrds } from '../../src/crd/own.ts';

async function etcd(url, verb, body) {
  const answer = await (await fetch(`${url}/v3/kv/${verb}`, { method: 'POST', body: JSON.stringify(body) })).json();
  expect(answer).not.toHaveProperty('error');
  return answer;
}

export function putInEtcd(url, key, value) {
  return etcd(url, 'put', { key: btoa(key), value: Buffer.from(value).toString('base64') });
}

export async function compact({ etcdUrl }) {
  const { header } = await putInEtcd(etcdUrl, 'compaction-marker', '');
  await etcd(etcdUrl, 'compaction', { revision: header.revision, physical: true });
}

/** Agents and previews list these in all namespaces, and ask the server more about what they find. */
const SEEN_BY_ALL = ownCrds().filter(({ spec }) =>
  /^(GitSync|App|Extension|Kyma|Rollout|RolloutPolicy)$/.test(spec.names.kind),
);

/** Once the test's agents have stopped, deletes what later tests would find in the namespaces that start with `prefix`. */
export function removeLeftovers(server, prefix) {
  const success = SEEN_BY_ALL.map(({ spec }) => {
    const key = `/${server.name}/${spec.group}/${spec.names.plural}/${prefix}`;
    return { request_delete_range: { key: btoa(key), range_end: btoa(`${key}~`) } };
  });
  onTestFinished(() => etcd(inject('etcdUrl'), 'txn', { success }));
}
