import { addAbortListener, setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { MINUTE } from '../common/time.js';
import { runAbortable } from '../common/timeout.js';
import { Fetcher, type FetcherOptions } from '../http/fetcher.js';
import { forEachBySite } from '../polling/for-each-by-site.js';
import type { SourceResponses } from '../polling/source-lookup.js';
import { BackpressureLimit } from '../queue/backpressure.js';
import { parseUserUrl } from '../url/user-input.js';
import { getSourceFailure, getSourceUrl, runChannel, SourceError, type SourceFailure } from './channel-pipeline.js';
import {
  type Channel,
  FEED_CHANNEL,
  loadChannels,
  type SourceFeed,
  selectChannel,
  validateChannel,
} from './channels.js';
import type { Source } from './sources.js';

export type AnalyseOptions = FetcherOptions & {
  /** Matched in order, before the channels of `modules`. */
  channels?: readonly Channel<unknown>[];
  /** A directory of modules that export channels. */
  modules?: string;
  /** When it aborts, the remaining sources fail with the cause `Skipped`. */
  signal?: AbortSignal;
};

/** The serializable result for one source. A failed source has no items. */
export type Analysis = SourceFeed & {
  source: Source;
  channel: { name: string; symbol: string };
  failure?: SourceFailure;
};

const CHANNEL_TIMEOUT_MS = 5 * MINUTE;
const ABORTED_FAILURE: SourceFailure = { cause: 'Skipped', reason: 'stopped' };

/** Pauses body reads while `pendingCallbacks` run. Otherwise all large feeds would be in memory at once. */
function applyBackpressure(pendingCallbacks: ReadonlySet<unknown>): BackpressureLimit {
  const backpressure = new BackpressureLimit();
  const drainResults = async () => {
    // The body that was just read becomes a result within this event loop iteration.
    await setImmediate();
    await Promise.allSettled(pendingCallbacks);
    backpressure.markCommitted(drainResults, backpressure.totalBytes);
  };
  backpressure.markCommitted(drainResults, 0);
  return backpressure;
}

/** Analyses `sources` concurrently, roughly in order, and passes each result to `onAnalysis` when it is ready. */
export async function analyseConcurrently(
  sources: readonly Source[],
  options: AnalyseOptions,
  onAnalysis: (analysis: Analysis, index: number) => void | Promise<void>,
  responses: SourceResponses = new Map(),
): Promise<void> {
  const moduleChannels = options.modules ? await loadChannels(options.modules) : [];
  const channels = [...(options.channels ?? []).map(validateChannel), ...moduleChannels];
  const pendingCallbacks = new Set<unknown>();
  const fetcher = new Fetcher(options, { backpressure: applyBackpressure(pendingCallbacks) });
  const abortController = new AbortController();
  setMaxListeners(0, abortController.signal);
  const abortAll = () => {
    abortController.abort();
    fetcher.close();
  };
  using _abortListener = options.signal && addAbortListener(options.signal, abortAll);

  async function analyseOneSource(source: Source): Promise<Analysis> {
    const channel = selectChannel(getSourceUrl(source), channels);
    const baseAnalysis = { source, channel: { name: channel.name, symbol: channel.symbol ?? 'web' } };
    try {
      if (!parseUserUrl(source.url)) throw new SourceError({ cause: 'BadSource', reason: 'it has no http(s) URL' });
      abortController.signal.throwIfAborted();
      const runPipeline = () => runChannel(source, channel, fetcher, responses);
      // User code may never resolve.
      return {
        ...baseAnalysis,
        ...(await (channel === FEED_CHANNEL
          ? runPipeline()
          : runAbortable(runPipeline, abortController.signal, CHANNEL_TIMEOUT_MS))),
      };
    } catch (error) {
      return {
        ...baseAnalysis,
        items: [],
        failure: abortController.signal.aborted ? ABORTED_FAILURE : getSourceFailure(error),
      };
    }
  }

  try {
    await forEachBySite(fetcher, sources, async (source, index) => {
      const callbackResult = onAnalysis(await analyseOneSource(source), index);
      pendingCallbacks.add(callbackResult);
      await callbackResult;
      pendingCallbacks.delete(callbackResult);
    });
  } finally {
    abortAll();
  }
}
