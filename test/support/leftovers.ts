import { onTestFinished } from 'vitest';
import { APP, EXTENSION, GIT_SYNC } from '../../src/api/kinds.ts';
import { refOf } from '../../src/api/object.ts';
import { ignoring } from '../../src/kube/errors.ts';

/** Every agent lists these in all namespaces, and asks the server about each one that it finds. */
const SEEN_BY_ALL = [GIT_SYNC, APP, EXTENSION];

async function remove(cluster, { apiVersion, kind, metadata: { namespace, name, finalizers } }) {
  const object = { apiVersion, kind, metadata: { namespace, name } };
  if (finalizers) await cluster.patch(refOf(object), { metadata: { finalizers: null } }).catch(ignoring(404));
  await cluster.delete(object);
}

/** Once the test's agents have stopped, deletes what later agents would find in the namespaces that start with `prefix`. */
export function removeLeftovers(cluster, prefix) {
  onTestFinished(async () => {
    for (const kind of SEEN_BY_ALL)
      for (const object of await cluster.list(kind, { metadataOnly: true }))
        if (object.metadata.namespace.startsWith(prefix)) await remove(cluster, object);
  });
}
