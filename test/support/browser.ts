import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { scratchFolder } from './files.ts';

export const CHROMIUM_FLAGS = [
  '--headless',
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
];

/** One tab of Chromium, driven over the DevTools protocol on a pipe. */
export class Tab {
  /** Uncaught exceptions, and what the Content-Security-Policy refused. */
  errors = [];
  requests = [];
  #answers = [];

  static async start(chromium) {
    const tab = new Tab(chromium);
    const { targetId } = await tab.send('Target.createTarget', { url: 'about:blank' });
    tab.sessionId = (await tab.send('Target.attachToTarget', { targetId, flatten: true })).sessionId;
    await Promise.all(['Runtime', 'Log', 'Network'].map((domain) => tab.send(`${domain}.enable`)));
    return tab;
  }

  constructor(chromium) {
    const args = [...CHROMIUM_FLAGS, '--remote-debugging-pipe', `--user-data-dir=${scratchFolder()}`];
    this.child = spawn(chromium, args, { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
    const closed = once(this.child, 'close');
    onTestFinished(async () => {
      // Chromium shuts down when its pipe closes.
      this.child.stdio[3].end();
      await closed;
    });
    let rest = '';
    this.child.stdio[4].setEncoding('utf8').on('data', (chunk) => {
      const messages = (rest + chunk).split('\0');
      rest = messages.pop();
      for (const message of messages) this.#receive(JSON.parse(message));
    });
  }

  #receive({ id, method, params, result, error }) {
    if (error) this.#answers[id - 1].reject(new Error(error.message));
    else if (id) this.#answers[id - 1].resolve(result);
    if (method === 'Runtime.exceptionThrown') this.errors.push(params.exceptionDetails.exception.description);
    if (method === 'Log.entryAdded' && params.entry.source === 'security') this.errors.push(params.entry.text);
    if (method === 'Network.requestWillBeSent') this.requests.push(params.request.url);
  }

  send(method, params) {
    return new Promise((resolve, reject) => {
      const id = this.#answers.push({ resolve, reject });
      this.child.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.sessionId })}\0`);
    });
  }

  open(url) {
    return this.send('Page.navigate', { url });
  }

  /** Runs a function in the page. */
  async run(action, ...args) {
    const expression = `(${action})(...${JSON.stringify(args)})`;
    const answer = await this.send('Runtime.evaluate', { expression, returnByValue: true, awaitPromise: true });
    if (answer.exceptionDetails) throw new Error(answer.exceptionDetails.exception.description);
    return answer.result.value;
  }

  /** The visible text of each match, on one line. */
  texts(selector) {
    return this.run(
      // biome-ignore lint/performance/useDomNodeTextContent: what counts is what a reader sees.
      (all) => [...document.querySelectorAll(all)].map(({ innerText }) => innerText.replace(/\s+/g, ' ').trim()),
      selector,
    );
  }

  async text(selector) {
    return (await this.texts(selector)).join(' ');
  }

  async press(key, text = key) {
    await this.send('Input.dispatchKeyEvent', { type: 'keyDown', key, text });
    await this.send('Input.dispatchKeyEvent', { type: 'keyUp', key });
  }

  click(selector) {
    return this.run((one) => document.querySelector(one).click(), selector);
  }

  resize(width, height) {
    return this.send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false });
  }

  type(text) {
    return this.send('Input.insertText', { text });
  }
}
