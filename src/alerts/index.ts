// Pattern alerts; see docs/alerts.md. The store and HTTP modules are imported lazily.
import type { AlertProgress, AlertsOptions, AlertsResult } from './run.js';

export type { Printer } from './outputs.js';
export type { Alert, AlertMatch } from './report.js';
export type { AlertProgress, AlertsOptions, AlertsResult };

/**
 * Reports new entries that match the patterns in `file`, until `signal` aborts or, with `once`, all feeds are polled.
 * With `fromCatalog`, `file` is undefined.
 */
async function runAlerts(file: string | undefined, options: AlertsOptions): Promise<AlertsResult> {
  return (await import('./run.js')).runAlerts(file, options);
}

export { runAlerts as alerts };
