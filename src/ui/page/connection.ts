import { HEARTBEAT_MS, type Update } from '../protocol.ts';
import { currentKey } from './key.ts';

const RETRY_MS = 1000;
const SILENCE_MS = 5 * HEARTBEAT_MS;

export interface Loss {
  heardAt?: number;
  /** The server answers, and does not accept the key. */
  isRefused: boolean;
}

interface Listener {
  /** The first update of each connection is the whole state. */
  update(update: Update, isFirst: boolean): void;
  lost(loss: Loss): void;
  paused(): void;
}

/** Follows the server's events. A hidden tab disconnects, since a browser's tabs share six connections to a host. */
export function follow(listener: Listener): void {
  let source: EventSource | undefined;
  let timer: number | undefined;
  let heardAt: number | undefined;

  function after(ms: number, action: () => void): void {
    window.clearTimeout(timer);
    timer = window.setTimeout(action, ms);
  }

  function lose(): void {
    // An EventSource closes itself when it is answered with an error, and stays open to retry when it is not answered.
    const isRefused = source?.readyState === EventSource.CLOSED;
    source?.close();
    listener.lost({ heardAt, isRefused });
    after(RETRY_MS, connect);
  }

  function connect(): void {
    source?.close();
    window.clearTimeout(timer);
    if (document.hidden) {
      listener.paused();
      return;
    }
    let isFirst = true;
    source = new EventSource(`events?${new URLSearchParams({ key: currentKey() })}`);
    source.onerror = lose;
    source.onmessage = ({ data }: MessageEvent<string>) => {
      listener.update(JSON.parse(data), isFirst);
      isFirst = false;
      heardAt = Date.now();
      after(SILENCE_MS, lose);
    };
    after(SILENCE_MS, lose);
  }

  document.addEventListener('visibilitychange', connect);
  connect();
}
