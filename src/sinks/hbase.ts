import { FountainError, UsageError } from '../common/errors.js';
import { type EndpointResponse, HttpEndpoint } from './http-endpoint.js';
import { type RequestOutcome, sendInRequests } from './request-batching.js';
import type { Sink } from './sink.js';

export type HbaseSettings = { url: string; table: string; family: string };
export type HbaseRow = { key: string; cells: Record<string, string> };

type Entry = { json: string; bytes: number };

/** The gateway keeps several copies of a request in memory. */
const MAX_REQUEST_BYTES = 2 * 1024 * 1024;

/**
 * Opens a sink that writes through HBase's REST gateway, and creates the table if it is missing. Throws if the table
 * lacks `settings.family`. While the gateway is down, `send` returns `unavailable`.
 */
export async function openHbaseSink<Record>(
  settings: HbaseSettings,
  toRow: (record: Record) => HbaseRow,
): Promise<Sink<Record>> {
  const table = new HbaseTable(settings);
  await table.prepare().catch(async (error) => {
    await table.close();
    throw error;
  });
  return {
    id: table.id,
    batchSize: 500,
    send(records, signal) {
      const entries = records.map((record) => encodeEntry(toRow(record), settings.family));
      return sendInRequests(entries, MAX_REQUEST_BYTES, (requestEntries) => table.put(requestEntries, signal));
    },
    close: () => table.close(),
  };
}

function encodeEntry({ key, cells }: HbaseRow, family: string): Entry {
  const encodeBase64 = (text: string) => Buffer.from(text).toString('base64');
  const Cell = Object.entries(cells).map(([name, value]) => ({
    column: encodeBase64(`${family}:${name}`),
    $: encodeBase64(value),
  }));
  const json = JSON.stringify({ key: encodeBase64(key), Cell });
  return { json, bytes: json.length };
}

class HbaseTable {
  readonly id: string;
  private readonly endpoint: HttpEndpoint;
  private readonly path: string;
  private isPrepared = false;

  constructor(private readonly settings: HbaseSettings) {
    if (!/^(\w+:)?\w[\w.-]*$/.test(settings.table)) {
      throw new UsageError(
        `Invalid HBase table "${settings.table}": expected [NAMESPACE:]NAME of letters, digits, underscores, dots and hyphens.`,
      );
    }
    if (!/^(?!\.)[^:/\\\p{Cc}]+$/u.test(settings.family)) {
      throw new UsageError(
        `Invalid HBase column family "${settings.family}": expected a name without a colon, slash or leading dot.`,
      );
    }
    this.endpoint = new HttpEndpoint(settings.url, 'The HBase gateway');
    this.path = `${this.endpoint.url.pathname.replace(/\/$/, '')}/${settings.table}`;
    this.id = `hbase ${this.endpoint.url.origin}${this.path} ${settings.family}`;
  }

  async put(entries: Entry[], signal?: AbortSignal): Promise<RequestOutcome> {
    const prepared = await this.prepare(signal);
    if (prepared.kind !== 'accepted') return prepared;
    const body = `{"Row":[${entries.map(({ json }) => json).join(',')}]}`;
    // The keys in the body override the one in the path.
    const response = await this.endpoint.request('PUT', `${this.path}/rows`, body, signal);
    if (response.kind === 'response' && isRowError(response))
      return { kind: 'rejected', reason: formatErrorReason(response) };
    // After any other failure the table may have been dropped or altered.
    return this.classifyResponse(response);
  }

  async prepare(signal?: AbortSignal): Promise<RequestOutcome> {
    if (this.isPrepared) return { kind: 'accepted' };
    const schema = await this.endpoint.request('GET', `${this.path}/schema`, undefined, signal);
    if (schema.kind === 'response' && schema.status === 404) return this.create(signal);
    if (schema.kind === 'response' && schema.status === 200) this.checkFamily(schema.text);
    return this.classifyResponse(schema);
  }

  close(): Promise<void> {
    return this.endpoint.close();
  }

  private async create(signal?: AbortSignal): Promise<RequestOutcome> {
    const { table, family } = this.settings;
    // PUT would replace the schema of a concurrently created table. POST only adds to it.
    const body = JSON.stringify({ name: table, ColumnSchema: [{ name: family }] });
    const response = await this.endpoint.request('POST', `${this.path}/schema`, body, signal);
    if (response.kind === 'response' && response.text.includes('NamespaceNotFoundException')) {
      throw new FountainError(`${this.id}: HBase has no namespace ${table.split(':')[0]}.`);
    }
    return this.classifyResponse(response);
  }

  private checkFamily(schema: string): void {
    let families: string[];
    try {
      families = JSON.parse(schema).ColumnSchema.map(({ name }: { name: string }) => name);
    } catch {
      throw new FountainError(`${this.id}: the server is not an HBase REST gateway (invalid schema response).`);
    }
    if (families.includes(this.settings.family)) return;
    throw new FountainError(
      `${this.id}: the table has no column family "${this.settings.family}". It has: ${families.join(', ')}.`,
    );
  }

  private classifyResponse(response: EndpointResponse): RequestOutcome {
    this.isPrepared = response.kind === 'response' && response.status < 300;
    if (response.kind === 'unavailable') return response;
    if (response.status === 401 || response.status === 403) {
      throw new FountainError(`${this.id}: the gateway denied access (${formatErrorReason(response)}).`);
    }
    return this.isPrepared ? { kind: 'accepted' } : { kind: 'unavailable', reason: formatErrorReason(response) };
  }
}

type ReceivedResponse = Extract<EndpointResponse, { kind: 'response' }>;

/** The gateway returns 400 for any unchecked exception, including transient ones. A reverse proxy may return 413. */
function isRowError({ status, text }: ReceivedResponse): boolean {
  return status === 413 || (status >= 400 && /IllegalArgumentException|Cell.* exceeds limit/.test(text));
}

/** The gateway's errors are Java stack traces, whose first exception names the cause. */
function formatErrorReason({ statusLine, text }: ReceivedResponse): string {
  const exception = /^[\w.]+\.(\w+(?:Exception|Error)\b[ -~]{0,200})/m.exec(text)?.[1];
  return exception ? `${statusLine}: ${exception}` : statusLine;
}
