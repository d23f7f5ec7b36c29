import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { scratchFolder } from './files.ts';
import { needProgram } from './needs.ts';
import { template, yaml } from './objects.ts';

/** A ConfigMap that shows every value under `note`. */
export const NOTE = `apiVersion: v1
kind: ConfigMap
metadata: { name: note }
data:
  {{- range $name, $value := .Values.note }}
  {{ $name }}: {{ $value | toString | toJson }}
  {{- end }}
`;

/** The files of a chart, below `folder`. */
export function chart(templates = { 'note.yaml': NOTE }, { folder = '', version = '1.0.0', ...more } = {}) {
  const files = {
    'Chart.yaml': `apiVersion: v2\nname: shop\nversion: ${version}\n`,
    'values.yaml': 'note: { size: default }\n',
    ...Object.fromEntries(Object.entries(templates).map(([name, text]) => [`templates/${name}`, text])),
    ...more,
  };
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [join(folder, path), text]));
}

/** The path of the .tgz that the real helm makes. */
export function packaged(files) {
  const said = execFileSync('helm', ['package', scratchFolder(files), '--destination', scratchFolder()], {
    encoding: 'utf8',
  });
  return /\/\S+\.tgz/.exec(said)[0];
}

/** The files of one version of a chart module: its template, its values and its overrides. */
export function chartVersion(version, link, { module = 'keda', values, overrides, annotations, spec } = {}) {
  const parts = Object.entries({ helmValues: values, helmOverrides: overrides }).filter(([, content]) => content);
  const pathOf = (name) => `${module}/${version}-${name}.yaml`;
  const resources = [{ name: 'helmChart', link }, ...parts.map(([name]) => ({ name, link: `repo:${pathOf(name)}` }))];
  return {
    [`${module}-${version}.yaml`]: template(module, version, {
      metadata: { annotations },
      spec: { resources, ...spec },
    }),
    ...Object.fromEntries(
      parts.map(([name, content]) => [pathOf(name), typeof content === 'string' ? content : yaml(content)]),
    ),
  };
}

export function usePath(path) {
  const before = process.env.PATH;
  process.env.PATH = path;
  onTestFinished(() => void Object.assign(process.env, { PATH: before }));
}

/** Puts a script before the real helm on PATH. It notes each run, and first runs `prelude`. */
export function spyOnHelm(context, prelude = '') {
  const real = needProgram(context, 'helm');
  const folder = scratchFolder({ runs: '' });
  const spy = scratchFolder({ helm: `#!/bin/sh\necho "$*" >> ${folder}/runs\n${prelude}\nexec ${real} "$@"\n` });
  chmodSync(join(spy, 'helm'), 0o755);
  usePath(spy + delimiter + process.env.PATH);
  return () => readFileSync(join(folder, 'runs'), 'utf8').split('\n').filter(Boolean);
}
