import type { Command } from 'commander';
import { UsageError } from '../../common/errors.js';
import type { ArchiveOptions, ItemOutputOptions } from '../../follow/items/outputs.js';
import { type KafkaFlags, resolveKafkaSettings } from '../../sinks/kafka/settings.js';
import { addKafkaFlags } from './kafka.js';

export type ItemOutputFlags = KafkaFlags &
  ArchiveOptions & {
    archive?: boolean;
    hbaseUrl?: string;
    hbaseTable?: string;
    hbaseFamily?: string;
    columns?: string;
    stdout?: boolean;
  };

const DEFAULT_FAMILY = 'feed';

export function addArchiveFlags(command: Command): Command {
  return command
    .option('--keep <period>', 'how long items stay in the archive; the store remembers it (default: 90d)')
    .option('--full-text', "fetch each item's page, and archive its main text");
}

export function addItemOutputFlags(command: Command): Command {
  command.option('--archive', 'keep the items in the store, for `fountain items`');
  return addKafkaFlags(addArchiveFlags(command))
    .option('--hbase-url <url>', "HBase's REST gateway")
    .option('--hbase-table <name>', 'the HBase table, which is created if missing')
    .option('--hbase-family <name>', `its column family (default: ${DEFAULT_FAMILY})`)
    .option('--columns <list>', 'field:column,… for HBase and stdout, such as feedItemTitle:title,fullText:html')
    .option('--stdout', 'print the items in addition to sending them to another output');
}

/** Returns the outputs that `flags` and the environment select, or stdout if they select none. */
export function getItemOutputOptions(flags: ItemOutputFlags): ItemOutputOptions {
  const { hbaseUrl: url, hbaseTable: table, hbaseFamily: family, columns } = flags;
  const hbase = url && table ? { url, table, family: family ?? DEFAULT_FAMILY } : undefined;
  if (!hbase && (url ?? table ?? family) !== undefined) {
    throw new UsageError('HBase needs both --hbase-url and --hbase-table');
  }
  const kafka = resolveKafkaSettings(flags, process.env);
  return {
    kafka,
    hbase,
    columns,
    stream: flags.stdout || !(kafka || hbase || flags.archive) ? process.stdout : undefined,
  };
}
