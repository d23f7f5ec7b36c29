// Runs before `npm start` and `npm test`, so it is plain JavaScript that needs nothing installed.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

function modifiedAt(path) {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

const isInstalled = modifiedAt('node_modules/.package-lock.json') >= modifiedAt('package-lock.json');
// `npm ci` builds too, through the prepare script.
const command = isInstalled ? ['run', '--silent', 'build'] : ['ci', '--include=dev'];
process.exitCode = spawnSync('npm', command, { stdio: ['ignore', 2, 2] }).status ?? 1;
