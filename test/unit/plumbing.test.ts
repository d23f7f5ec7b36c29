import { expect, test } from 'vitest';
import { redact } from '../../src/base/redact.ts';
import { parseYaml } from '../../src/files/yaml/parse.ts';
import { OutputLimitError, ProgramMissingError, runProgram } from '../../src/process/program.ts';
import { RenderCache } from '../../src/render/cache.ts';
import { isSameRepository } from '../../src/sources/git/address.ts';
import { TestClock } from '../support/clock.ts';

test('callers share a render, and none is given the render of another digest', async () => {
  const [cache, rendered] = [new RenderCache({ sizeOf: () => 1 }), []];
  const get = (digest) => cache.get('key', async () => rendered.push(digest) && { digest }, { digest });
  expect(await Promise.all(['a', 'a', 'b', 'b'].map(get))).toEqual(['a', 'a', 'b', 'b'].map((digest) => ({ digest })));
  await get('b');
  expect(rendered).toEqual(['a', 'b']);
});

test('a failed render is remembered twice as long each time, and a render that is too large is still given', async () => {
  const clock = new TestClock();
  const cache = new RenderCache({
    sizeOf: () => 100,
    maxBytes: 10,
    failures: { firstMs: 60_000, maxMs: 600_000, clock },
  });
  let tries = 0;
  const get = () => cache.get('key', async () => (++tries < 3 ? Promise.reject(new Error(`try ${tries}`)) : { tries }));
  for (const [ms, message] of [
    [0, 'try 1'],
    [50_000, 'try 1'],
    [26_000, 'try 2'],
    [100_000, 'try 2'],
  ]) {
    clock.advance(ms);
    await expect(get()).rejects.toThrow(message);
  }
  clock.advance(51_000);
  expect([await get(), await get()]).toEqual([{ tries: 3 }, { tries: 3 }]);
});

test('a program gets only the environment that it is given, and is stopped at its limits', async () => {
  const { output } = await runProgram('env', [], { env: { A: '$(id)' } });
  expect(String(output).trim().split('\n').sort()).toEqual(['A=$(id)', 'LC_ALL=C', `PATH=${process.env.PATH}`]);
  await expect(runProgram('yes', [], { maxBytes: 2 ** 20 })).rejects.toThrow(OutputLimitError);
  await expect(runProgram('sleep', ['600'], { timeoutMs: 100 })).rejects.toThrow('sleep ran past the limit of 0.1 s');
  await expect(runProgram('sh', ['-c', 'sleep 600 & wait'], { signal: AbortSignal.timeout(100) })).rejects.toThrow(
    'timeout',
  );
  await expect(runProgram('no-such-program', [])).rejects.toThrow(ProgramMissingError);
});

test.for([
  '{"a": 1, "a": 2}',
  '{"a": {"b": 1, "\\u0062": 2}}',
  '{"a": 9007199254740993}',
  '{"a": 1e400, "b": -0, "c": 1.0}',
  '{"b": -0, "c": [-0.0]}',
  '{"a": [1, 2,], "b": yes}',
  '{"__proto__": {"a": "\\ud83d\\ude00 \\/ : 1234567890123456789"}, "<<": {"b": 1}}',
  `{"a": ${'['.repeat(250)}${']'.repeat(250)}}`,
])('JSON reads as the YAML parser reads it: %s', (json) => {
  const read = (text) => {
    const { documents, problems } = parseYaml(Buffer.from(text));
    return [documents.map(({ value }) => value), problems];
  };
  expect(read(json)).toStrictEqual(read(`${json} # for the YAML parser`));
});

test('a secret is hidden in each form in which a server may repeat it', () => {
  const secret = 'first "line"\nsecond line';
  const text = [secret, JSON.stringify(secret), btoa(secret), 'second line', 'https://u:p@host/a?sig=1'].join(' | ');
  expect(redact(text, [secret, undefined, ''])).toBe('*** | "***" | *** | *** | https://host/a');
});

test.each([
  ['https://github.com/team/c', 'ssh://git@ssh.github.com:443/team/c.git', true],
  ['https://host/scm/TEAM/c.git', 'ssh://git@host:7999/team/c.git', true],
  ['https://host/gitlab/team/c.git', 'git@host:team/c.git', true],
  ['https://org@dev.azure.com/org/Project/_git/My%20C', 'git@ssh.dev.azure.com:v3/org/Project/My%20C', true],
  ['https://org.visualstudio.com/DefaultCollection/_git/c', 'org@vs-ssh.visualstudio.com:v3/org/c/c', true],
  ['https://dev.azure.com/org/p/_git/c', 'git@ssh.dev.azure.com:v3/other/p/c', false],
  ['https://host/scm/team/c.git', 'ssh://git@host:7999/other/c.git', false],
  ['https://host/group/team/c', 'https://host/team/c', false],
  ['http://host:3000/team/c', 'http://host:3001/team/c', false],
  ['http://host:8080/team/c', 'https://host:8443/team/c', true],
])("a host's own forms of one address are known: %s and %s", (a, b, expected) => {
  expect([isSameRepository(a, b), isSameRepository(b, a)]).toEqual([expected, expected]);
});

test('a repository is the same over any protocol, port and spelling', () => {
  const same = [
    'ssh://git@host:22/team/c.git',
    'git@HOST:team/c',
    'https://me:pw@host:8443/team/c.git/',
    'git@[host:2222]:/team/c.git',
  ];
  const others = ['https://host/team/c2', 'https://other/team/c', 'host:team/other/c', 'not:\\a url@@'];
  expect([...same, ...others].filter((url) => isSameRepository(url, 'https://host/team/c'))).toEqual(same);
});

test('a JSON annotation that is not text is left to the dialect', () => {
  const { documents } = parseYaml(Buffer.from('{"metadata": {"annotations": {"port": 8080}}}'), 'kustomize');
  expect(documents[0].value.metadata.annotations).toEqual({ port: '8080' });
});

test("a folder on a plain SSH server is the repository that the host's web server serves", () => {
  expect(['c', 'd'].map((name) => isSameRepository(`git@host:/srv/git/${name}.git`, 'https://host/git/c.git'))).toEqual(
    [true, false],
  );
});
