import { SECOND, sleep } from '../../common/time.js';
import { BATCH_SIZE } from '../batching.js';
import type { RawLink } from '../link.js';
import type { Source, SourceContext, SourceProgress } from '../source.js';
import { JetstreamClient, type JetstreamOptions } from './jetstream-client.js';
import type { Cursor } from './jetstream-cursor.js';
import { RecordRegistry } from './registry.js';

type FirehoseOptions = Pick<JetstreamOptions, 'servers' | 'userAgent'>;

const SUBMIT_INTERVAL_MS = 500;
const CHECKPOINT_INTERVAL_MS = 5 * SECOND;
const MAX_BUFFERED_LINKS = 200_000;

/** Reads the links posted on Bluesky, from the stored cursor until `signal` aborts. */
export class FirehoseSource implements Source {
  readonly #options: FirehoseOptions;
  #client: JetstreamClient | undefined;

  constructor(options: FirehoseOptions) {
    this.#options = options;
  }

  get progress(): SourceProgress {
    return { lagMs: this.#client?.lagMs, firehoseDownSince: this.#client?.downSince };
  }

  async read({ name, signal, submit, loadCheckpoints, onNotice }: SourceContext): Promise<void> {
    const cursorKey = `cursor ${name}`;
    let cursor = (await loadCheckpoints<Cursor>(cursorKey)).get('');
    const registry = await RecordRegistry.load({ loadCheckpoints });
    while (!signal.aborted) {
      // The socket is never paused. If the buffer fills, it is closed, and the next connection resumes from the cursor.
      const disconnectController = new AbortController();
      const disconnect = () => disconnectController.abort();
      const connectionSignal = AbortSignal.any([signal, disconnectController.signal]);
      let bufferedLinks: RawLink[] = [];
      const onLinks = (links: RawLink[]) => {
        for (const link of links) bufferedLinks.push(link);
        if (bufferedLinks.length >= MAX_BUFFERED_LINKS) disconnect();
      };
      const client = new JetstreamClient({
        ...this.#options,
        cursor,
        registry,
        signal: connectionSignal,
        onLinks,
        onNotice,
      });
      client.done.catch(disconnect);
      this.#client = client;
      try {
        for (let submittedAt = 0, isLast = false; !isLast;) {
          isLast = connectionSignal.aborted;
          if (isLast) await client.done;
          const changes = registry.drainChanges();
          if (isLast || bufferedLinks.length > 0 || changes || Date.now() - submittedAt >= CHECKPOINT_INTERVAL_MS) {
            cursor = client.cursor;
            const batch = { links: bufferedLinks, checkpoints: { ...changes, [cursorKey]: cursor } };
            [bufferedLinks, submittedAt] = [[], Date.now()];
            await submit(batch);
          }
          await sleep(bufferedLinks.length >= BATCH_SIZE ? 0 : SUBMIT_INTERVAL_MS, connectionSignal);
        }
      } finally {
        disconnect();
      }
    }
  }
}
