import pg from 'pg';
import { getErrorMessage } from '../../common/errors.js';
import { type PostgresUrl, parsePostgresUrl } from './connection-url.js';

const TLS_UNSUPPORTED_MESSAGE = /does not support SSL/;
/** The server's pg_hba.conf requires or forbids TLS, or the handshake failed. */
const TLS_MISMATCH_CODE = /^28|CERT|^ERR_(?:TLS|SSL)|^UNABLE_TO_|^EPROTO$/;

/** Destroys the socket immediately. Pending queries fail with `reason`. */
export function destroyConnection(client: pg.Client, reason = 'the connection was closed'): void {
  // Until the client connects, nothing else listens to its socket.
  client.connection.stream.once('error', () => {}).destroy(new Error(reason));
}

class BaseClient extends pg.Client {
  constructor(config?: string | pg.ClientConfig) {
    super(config);
    // A lost connection also fails the next query, which is where it is handled.
    this.on('error', () => {});
  }
}

/** The driver uses channel binding if it is offered, but has no option to require it. */
class ChannelBindingClient extends BaseClient {
  constructor(config?: string | pg.ClientConfig) {
    super(config);
    let isBound = false;
    this.connection.on('authenticationSASL', ({ mechanisms }) => {
      isBound = mechanisms.includes('SCRAM-SHA-256-PLUS');
    });
    // These listeners come before the driver's, which would send the password or report success.
    for (const step of ['SASLContinue', 'CleartextPassword', 'MD5Password', 'Ok']) {
      this.connection.on(`authentication${step}`, () => {
        if (isBound) return;
        this.connection.emit('error', new Error('the server offers no channel binding'));
        destroyConnection(this);
      });
    }
  }
}

/** Creates every connection to the database at one URL. */
export class PostgresConnector {
  /** Identifies the database in messages, without credentials. */
  readonly label: string;
  readonly #url: PostgresUrl;
  readonly #Client: typeof pg.Client;
  /** Tried first. */
  #lastWorkingConfig: pg.ClientConfig | undefined;

  /** Throws a `UsageError` if the URL is malformed. */
  constructor(url: string) {
    this.#url = parsePostgresUrl(url);
    this.#Client = this.#url.needsChannelBinding ? ChannelBindingClient : BaseClient;
    this.label = this.#url.label;
  }

  /** When `signal` aborts, even after this has returned, the connection is destroyed with its reason. */
  connect(signal?: AbortSignal): Promise<pg.Client> {
    return this.#connectWithFallback(async (config) => {
      signal?.throwIfAborted();
      const client = new this.#Client(config);
      const onAbort = () => destroyConnection(client, getErrorMessage(signal?.reason));
      signal?.addEventListener('abort', onAbort);
      client.once('end', () => signal?.removeEventListener('abort', onAbort));
      try {
        await client.connect();
        await this.#checkSession(client);
        return client;
      } catch (error) {
        destroyConnection(client);
        throw error;
      }
    });
  }

  /** A pool with the two methods that Kysely needs. */
  createPool(options: pg.PoolConfig): { connect(): Promise<pg.PoolClient>; end(): Promise<void> } {
    const onConnect = async (client: pg.ClientBase) => {
      await this.#checkSession(client);
      await options.onConnect?.(client);
    };
    const common = { ...options, Client: this.#Client, onConnect };
    const pools = new Map(
      this.#url.hosts.flat().map((config) => [config, new pg.Pool({ ...config, ...common }).on('error', () => {})]),
    );
    return {
      connect: () => this.#connectWithFallback((config) => (pools.get(config) as pg.Pool).connect()),
      end: async () => void (await Promise.all([...pools.values()].map((createPool) => createPool.end()))),
    };
  }

  readonly #checkSession = async (client: pg.ClientBase): Promise<void> => {
    if (!this.#url.needsWritable) return;
    if ((await client.query('show transaction_read_only')).rows[0].transaction_read_only === 'off') return;
    // A standby may be promoted soon, so it counts as a server that is still starting.
    throw Object.assign(new Error('the server is read-only'), { code: '57P03' });
  };

  async #connectWithFallback<Client>(connect: (config: pg.ClientConfig) => Promise<Client>): Promise<Client> {
    const getPriority = (configs: pg.ClientConfig[]) =>
      this.#lastWorkingConfig && configs.includes(this.#lastWorkingConfig) ? 0 : 1;
    let lastError: unknown;
    for (const configs of this.#url.hosts.toSorted((a, b) => getPriority(a) - getPriority(b))) {
      const errors: unknown[] = [];
      for (const config of configs.toSorted((a, b) => getPriority([a]) - getPriority([b]))) {
        try {
          const client = await connect(config);
          this.#lastWorkingConfig = config;
          return client;
        } catch (error) {
          errors.push(error);
          if (
            !TLS_MISMATCH_CODE.test(String((error as { code?: unknown }).code)) &&
            !TLS_UNSUPPORTED_MESSAGE.test(getErrorMessage(error))
          )
            break;
        }
      }
      lastError = errors.find((error) => !TLS_UNSUPPORTED_MESSAGE.test(getErrorMessage(error))) ?? errors[0];
    }
    this.#lastWorkingConfig = undefined;
    throw lastError;
  }
}
