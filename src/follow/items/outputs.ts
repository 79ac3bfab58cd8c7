import type { Writable } from 'node:stream';
import { UsageError } from '../../common/errors.js';
import { SECOND } from '../../common/time.js';
import type { OutboxRelay } from '../../queue/outbox-relay.js';
import type { Runner } from '../../queue/runner.js';
import type { HbaseSettings } from '../../sinks/hbase.js';
import type { KafkaSettings } from '../../sinks/kafka/settings.js';
import type { Sink } from '../../sinks/sink.js';
import { createCallbackSink } from '../../sinks/sink.js';
import { createJsonLinesSink } from '../../sinks/stream.js';
import type { ArticleFormats } from '../tasks.js';
import { createCloudEvent, type ItemEvent } from './cloud-event.js';
import { type Column, DEFAULT_COLUMNS, formatCells, getArticleFormats, parseColumns } from './columns.js';
import type { ItemRecord } from './record.js';

export type ArchiveOptions = {
  /** How long items stay in the archive, such as `1y`. The store remembers it. Default: `90d`. */
  keep?: string;
  /** Fetches each item's page, and archives its main text. */
  fullText?: boolean;
};

export type ItemOutputOptions = ArchiveOptions & {
  /** Keeps the items in the store, for `searchItems`. */
  archive?: boolean;
  /** Receives one JSON line per item: a CloudEvent, or the selected `columns`. */
  stream?: Writable;
  /** Receives batches of events. If it throws, the run ends and the next run redelivers the batch. */
  onItems?: (events: ItemEvent[]) => void | Promise<void>;
  kafka?: KafkaSettings;
  hbase?: HbaseSettings;
  /** `field:column,…`, for HBase and the stream. A field that needs the article implies `fullText`. */
  columns?: string;
  /** How long shutdown waits for an unavailable output. Default: 15 seconds. */
  drainTimeoutMs?: number;
  onNotice?: (text: string) => void;
};

/** The archive has no `delivery`, since it is written in the transaction of the poll. */
export type ItemOutput = { id: string; articleFormats?: ArticleFormats; delivery?: OutboxRelay<ItemRecord> };

type OpenedSink = { sink: Sink<ItemRecord>; articleFormats?: ArticleFormats };

export const ARCHIVE_OUTPUT_ID = 'archive';

export function createArchiveOutput({ fullText }: ArchiveOptions): ItemOutput {
  return { id: ARCHIVE_OUTPUT_ID, articleFormats: fullText ? { html: false, text: true } : undefined };
}

/** Opens the outputs, and adds their deliveries and the archive's maintenance to the run. */
export async function addItemOutputs(runner: Runner, options: ItemOutputOptions): Promise<ItemOutput[]> {
  const { archive, keep, stream, hbase, drainTimeoutMs = 15 * SECOND } = options;
  const columns = options.columns === undefined ? undefined : parseColumns(options.columns);
  const hasArticleColumn = columns && getArticleFormats(columns) !== undefined;
  if (columns && !stream && !hbase && !(archive && hasArticleColumn))
    throw new UsageError('--columns applies only to HBase and stdout; Kafka and the archive receive every field');
  if (!archive && (keep !== undefined || options.fullText))
    throw new UsageError(`${keep === undefined ? '--full-text' : '--keep'} applies only to --archive`);
  const outputs: ItemOutput[] = [];
  for await (const { sink, articleFormats } of openSinks(options, columns))
    outputs.push({ id: sink.id, articleFormats, delivery: runner.addSink(sink, { drainTimeoutMs }) });
  if (archive) {
    await (await import('../archive/maintenance.js')).addArchiveMaintenance(runner, keep);
    outputs.push(createArchiveOutput({ fullText: options.fullText || hasArticleColumn }));
  }
  if (outputs.length === 0)
    throw new UsageError('no item output is configured: set stream, onItems, archive, kafka or hbase');
  return outputs;
}

async function* openSinks(
  { stream, onItems, kafka, hbase }: ItemOutputOptions,
  columns: readonly Column[] | undefined,
): AsyncIterable<OpenedSink> {
  if (stream) {
    const formatRecord = (record: ItemRecord) =>
      columns ? formatCells(record, columns, null) : createCloudEvent(record);
    yield {
      sink: createJsonLinesSink(stream, 'stdout (items)', formatRecord),
      articleFormats: columns && getArticleFormats(columns),
    };
  }
  if (onItems) yield { sink: createCallbackSink('onItems', (records) => onItems(records.map(createCloudEvent))) };
  if (kafka) yield { sink: await openKafkaItemSink(kafka) };
  if (hbase) yield await openHbaseItemSink(hbase, columns ?? DEFAULT_COLUMNS);
}

async function openKafkaItemSink(settings: KafkaSettings): Promise<Sink<ItemRecord>> {
  const { openKafkaSink } = await import('../../sinks/kafka/sink.js');
  return openKafkaSink(settings, (record: ItemRecord) => {
    const event = createCloudEvent(record);
    const headers = { 'content-type': 'application/cloudevents+json' };
    return { key: event.subject, value: JSON.stringify(event), headers };
  });
}

async function openHbaseItemSink(settings: HbaseSettings, columns: readonly Column[]): Promise<OpenedSink> {
  const { openHbaseSink } = await import('../../sinks/hbase.js');
  const createRow = (record: ItemRecord) => ({ key: record.id, cells: formatCells(record, columns, '') });
  return { sink: await openHbaseSink(settings, createRow), articleFormats: getArticleFormats(columns) };
}
