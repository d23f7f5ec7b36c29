import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { read } from '../support/files.ts';
import { needShared } from '../support/needs.ts';
import { configMap, kyma, release, template } from '../support/objects.ts';
import { loopbackServer } from '../support/repo.ts';
import { World } from '../support/world.ts';

test("removing the real template-operator waits for a user's Sample, can be called off, and deletes nothing of theirs", async (context) => {
  const modules = needShared(context, 'upstream/modules');
  const [content, real] = [
    'manifests/template-operator-manifest.yaml',
    'template-operator/moduletemplate_template_operator_transferred.yaml',
  ].map((path) => readFileSync(join(modules, path), 'utf8'));
  const { data, manager } = parse(real).spec;
  const { url: link } = await loopbackServer((_, response) => response.end(content));
  const world = await World.on();
  const runtime = await world.runtime(1);
  const module = 'template-operator';
  const reaches = (expected) => expect.poll(() => world.module('real', module)).toMatchObject(expected);
  await world.giveRuntime('real', runtime.server);
  await world.apply(
    template(module, '1.0.5', { link, spec: { data, manager } }),
    release(module, { regular: '1.0.5' }),
    kyma('real', 'regular', [module]),
  );
  await world.agent();
  await reaches({ state: 'Ready' });

  const ours = { ...data, metadata: { ...data.metadata, namespace: 'kyma-system' } };
  const sample = { ...data, metadata: { name: 'mine' } };
  const helm = { apiVersion: data.apiVersion, kind: 'SampleHelm', metadata: { name: 'mine' } };
  const notes = configMap('notes', {}, { namespace: manager.namespace });
  const { objects } = await read({ 'all.yaml': content });
  const operator = objects.find(({ kind }) => kind === 'Deployment');
  await runtime.apply(sample, helm, notes);
  await runtime.patch(ours, { metadata: { finalizers: ['example.com/operator'] } });
  await world.apply(kyma('real', 'regular', []));
  await reaches({ state: 'Deleting', message: expect.stringContaining(`Sample ${world.namespace}/mine`) });
  expect((await runtime.get(ours)).metadata.deletionTimestamp).toBeUndefined();

  const uids = () => Promise.all([operator, ours].map((object) => runtime.uid(object)));
  const before = await uids();
  await world.apply(kyma('real', 'regular', [module]));
  await reaches({ state: 'Ready' });
  expect([await uids(), (await world.manifests('real'))[0].metadata.deletionTimestamp]).toEqual([before, undefined]);

  await runtime.delete(sample);
  await world.apply(kyma('real', 'regular', []));
  await reaches({ state: 'Deleting', message: expect.stringContaining('Sample kyma-system/sample-yaml') });
  expect(await runtime.get(operator)).toBeDefined();
  await runtime.patch(ours, { metadata: { finalizers: null } });
  await expect.poll(() => world.manifests('real')).toEqual([]);
  const left = async () =>
    (await Promise.all(objects.map((object) => runtime.get(object))))
      .filter(Boolean)
      .map(({ metadata }) => [metadata.name, metadata.deletionTimestamp])
      .sort();
  await expect.poll(left).toEqual([
    ['samplehelms.operator.kyma-project.io', undefined],
    [manager.namespace, undefined],
  ]);
  for (const object of [helm, notes]) expect(await runtime.get(object)).toBeDefined();
});
