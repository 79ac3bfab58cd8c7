import type { Fetcher } from '../http/fetcher.js';
import type { AlertRule } from './rules.js';

export type AlertCounts = {
  polls: number;
  failedPolls: number;
  /** Number of new entries. An entry counts once, regardless of how many patterns apply to it. */
  entries: number;
  failedPages: number;
  timeouts: number;
  reports: number;
};

/** State shared by the tasks of one run. */
export type AlertContext = {
  queue: string;
  fetcher: Fetcher;
  /** Returns the currently active rules, by key. */
  getRules(): ReadonlyMap<string, AlertRule>;
  isOnce: boolean;
  fetchesPages: boolean;
  /** Entries dated before this time, in epoch milliseconds, are not searched. */
  since: number;
  isStopped(): boolean;
  counts: AlertCounts;
  onNotice(text: string): void;
};
