import { mkdtempSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import tls from 'node:tls';
import { afterAll, afterEach } from 'vitest';
import { GIT_ENV } from './repo.ts';

// Commands and agents run in this process, and must find no kubeconfig, proxy or setting of the developer's.
for (const name of Object.keys(process.env))
  if (
    /^(SLUICE_|KUBECONFIG$|XDG_CONFIG_HOME$|GIT_CONFIG_GLOBAL$|KUBERNETES_SERVICE|FORCE_COLOR$|\w+_proxy$)/i.test(name)
  )
    delete process.env[name];
// Huge pages are for the workers alone, since a small program would only spend time clearing them.
delete process.env.GLIBC_TUNABLES;
// The embedded control plane stays where it was downloaded to.
process.env.XDG_CACHE_HOME ??= join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
const home = mkdtempSync(join(tmpdir(), 'sluice-home-'));
const { GIT_CONFIG_GLOBAL: _, ...gitEnv } = GIT_ENV;
Object.assign(process.env, gitEnv, { HOME: home, NO_COLOR: '1' });
afterAll(() => rmSync(home, { recursive: true, force: true }));

// Left to choose, the API server can pick P-384, which doubles the cost of a handshake.
tls.DEFAULT_ECDH_CURVE = 'X25519';

// A command listens for these until its process ends, which would keep this one from ending.
afterEach(() => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.removeAllListeners(signal);
});
