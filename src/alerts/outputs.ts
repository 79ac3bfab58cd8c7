import { FountainError, getErrorMessage } from '../common/errors.js';
import type { KafkaSettings } from '../sinks/kafka/settings.js';
import type { Sink } from '../sinks/sink.js';
import type { Alert } from './report.js';

/** Receives each report at least once. If it throws, the report is retried; a `FountainError` ends the run. */
export type Printer = (alert: Alert) => unknown;

export type AlertOutputs = {
  /** Undelivered reports are stored under the printer's index in this list. */
  printers?: readonly Printer[];
  /** URL to which each report is posted as JSON. */
  webhook?: string;
  kafka?: KafkaSettings;
};

function createPrinterSink(print: Printer, index: number): Sink<Alert> {
  return {
    id: `printer ${index + 1}`,
    // Each report is acknowledged separately, so that a failure redelivers no other.
    batchSize: 1,
    async send(alerts) {
      try {
        for (const alert of alerts) await print(alert);
        return { kind: 'accepted' };
      } catch (error) {
        if (error instanceof FountainError) throw error;
        return { kind: 'unavailable', reason: getErrorMessage(error) };
      }
    },
    close: async () => {},
  };
}

/**
 * Opens the sinks. Each id ends in `queue`, which separates its outbox from those of `process` and of other rule files.
 */
export async function openAlertSinks(
  { printers = [], webhook, kafka }: AlertOutputs,
  queue: string,
): Promise<Sink<Alert>[]> {
  const sinks = printers.map(createPrinterSink);
  if (webhook) sinks.push((await import('../sinks/webhook.js')).createWebhookSink(webhook));
  if (kafka) {
    const { openKafkaSink } = await import('../sinks/kafka/sink.js');
    const headers = { 'content-type': 'application/json' };
    sinks.push(
      await openKafkaSink(kafka, (alert: Alert) => ({ key: alert.id, value: JSON.stringify(alert), headers })),
    );
  }
  return sinks.map((sink) => ({ ...sink, id: `${sink.id} (${queue})` }));
}
