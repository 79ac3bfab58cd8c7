import { estimateRemainingMs, SECOND } from '../../common/time.js';
import { estimateTimeLeft, type SlowestSite } from '../../queue/slowest-site.js';
import { formatTimeLeft } from './terminal.js';

export type ProgressSample = { shareRead?: number; links: number; backlog?: number; updatedAt: number };

const BAR_WIDTH = 10;
/** The rate is averaged over at most `max`, and shown once samples span `min`. */
const RATE_WINDOW_MS = { max: 120 * SECOND, min: 2 * SECOND };

/** Links are read much faster than they are crawled, so a link counts as done only once it has left the backlog. */
function computeFractionDone(shareRead: number, links: number, backlog: number): number {
  return shareRead * (backlog > 0 ? Math.max(1 - backlog / links, 0) : 1);
}

export function formatProgressBar(fractionDone: number): string {
  return `[${'#'.repeat(Math.floor(fractionDone * BAR_WIDTH)).padEnd(BAR_WIDTH, '-')}] ${Math.floor(fractionDone * 100)}%`;
}

export class ProgressBar {
  #recentSamples: { fractionDone: number; at: number }[] = [];

  /** Returns text such as `[####------] 40%, 3 min left`, or undefined if the input size is unknown. */
  render(
    { shareRead, links, backlog = 0, updatedAt: at }: ProgressSample,
    slowestSite?: SlowestSite,
  ): string | undefined {
    if (shareRead === undefined) return undefined;
    const fractionDone = computeFractionDone(shareRead, links, backlog);
    // The backlog count lags, so an early sample can overstate `fractionDone`.
    this.#recentSamples = [
      ...this.#recentSamples.filter(
        (sample) => at - sample.at <= RATE_WINDOW_MS.max && sample.fractionDone <= fractionDone,
      ),
      { fractionDone, at },
    ];
    const [first = { fractionDone, at }] = this.#recentSamples;
    const isRateKnown = at - first.at >= RATE_WINDOW_MS.min && fractionDone < 1;
    const msLeft = isRateKnown
      ? estimateRemainingMs(this.#recentSamples.map((sample) => ({ at: sample.at, left: 1 - sample.fractionDone })))
      : undefined;
    const timeText = formatTimeLeft(estimateTimeLeft(msLeft, slowestSite));
    const left = timeText ? `, ${timeText}` : '';
    return formatProgressBar(fractionDone) + left;
  }
}
