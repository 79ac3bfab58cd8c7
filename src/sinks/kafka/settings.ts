import { unescape as unescapeUrl } from 'node:querystring';
import { UsageError } from '../../common/errors.js';

export type KafkaSettings = {
  brokers: { host: string; port: number }[];
  topic: string;
  tls: boolean;
  /** Path of a PEM file with the CA that signed the brokers' certificates. */
  caFile?: string;
  /** For SASL PLAIN. */
  credentials?: { username: string; password: string };
};

/** Each flag except `kafkaTls` defaults to the environment variable of the same name, such as `KAFKA_TOPIC`. */
export type KafkaFlags = {
  /** `HOST[:PORT],…`, or a `kafka://` URL. */
  kafkaBootstrapServers?: string;
  kafkaTopic?: string;
  saslUsername?: string;
  saslPassword?: string;
  connectionString?: string;
  kafkaCaFile?: string;
  /** Defaults to `KAFKA_ENABLE_TLS`. If neither is set, TLS is enabled when there is a password or a CA file. */
  kafkaTls?: boolean;
};

type Env = Record<string, string | undefined>;
type SecurityOptions = { tls?: boolean; caFile?: string; username?: string; password?: string };

const KAFKA_PORT = 9092;
const EVENT_HUBS_PORT = 9093;
const URL_FORMAT = 'kafka://[USER:PASSWORD@]BROKER[,BROKER]/TOPIC[?tls=true|false]';

// Error messages in this file omit the invalid value: a misplaced argument may be a secret.

/** Returns the Kafka settings from `flags` and `env`, or undefined if Kafka is not configured. */
export function resolveKafkaSettings(flags: KafkaFlags, env: Env): KafkaSettings | undefined {
  const connectionString = stripQuotes(flags.connectionString || env.CONNECTION_STRING);
  const servers = stripQuotes(flags.kafkaBootstrapServers || env.KAFKA_BOOTSTRAP_SERVERS);
  const topic = stripQuotes(flags.kafkaTopic || env.KAFKA_TOPIC);
  if (!connectionString && !servers) {
    if (!topic && !flags.saslUsername && !flags.saslPassword) return undefined;
    throw new UsageError('Kafka needs --kafka-bootstrap-servers (KAFKA_BOOTSTRAP_SERVERS) or --connection-string.');
  }
  const tlsOptions = getTlsOptions(flags, env);
  if (connectionString) return parseConnectionString(connectionString, topic, tlsOptions);
  const security = {
    ...tlsOptions,
    username: flags.saslUsername || env.SASL_USERNAME,
    password: flags.saslPassword || env.SASL_PASSWORD,
  };
  if (/^kafka:\/\//i.test(servers)) return parseKafkaUrl(servers, topic, security);
  if (!topic) throw new UsageError('Kafka needs --kafka-topic (KAFKA_TOPIC).');
  return createSettings(servers, topic, security);
}

/**
 * Returns the settings for a `kafka://` URL. `env` may describe another cluster, so it supplies only the TLS settings,
 * and `SASL_PASSWORD` when `url` has a username without a password.
 */
export function resolveKafkaUrlSettings(url: string, env: Env): KafkaSettings {
  const password = url.includes('@') ? env.SASL_PASSWORD : undefined;
  return parseKafkaUrl(stripQuotes(url), '', { ...getTlsOptions({}, env), password });
}

/** Identifies the topic in messages and across runs. It contains no credentials. */
export function formatKafkaId({ brokers, topic }: KafkaSettings): string {
  const addresses = brokers.map(({ host, port }) => `${host.includes(':') ? `[${host}]` : host}:${port}`);
  return `kafka://${addresses.sort().join(',')}/${topic}`;
}

/** Docker env files keep the quotes that a shell would remove. */
function stripQuotes(text = ''): string {
  return text.trim().replace(/^(["'])(.*)\1$/s, '$2');
}

function getTlsOptions(flags: KafkaFlags, env: Env): SecurityOptions {
  return {
    tls: flags.kafkaTls ?? parseBoolean(env.KAFKA_ENABLE_TLS, 'KAFKA_ENABLE_TLS'),
    caFile: flags.kafkaCaFile || env.KAFKA_CA_FILE,
  };
}

function parseBoolean(text: string | undefined, name: string): boolean | undefined {
  const value = stripQuotes(text).toLowerCase();
  if (!value) return undefined;
  if (['true', '1', 'yes', 'on'].includes(value)) return true;
  if (['false', '0', 'no', 'off'].includes(value)) return false;
  throw new UsageError(`${name} must be true or false.`);
}

function parseConnectionString(text: string, defaultTopic: string, tlsOptions: SecurityOptions): KafkaSettings {
  const getField = (name: string) => stripQuotes(new RegExp(`(?:^|;)\\s*${name}\\s*=([^;]*)`, 'i').exec(text)?.[1]);
  const endpoint = getField('Endpoint').replace(/^sb:\/\/|\/$/gi, '');
  const servers = getField('BootstrapServer') || endpoint;
  const topic = getField('EntityPath') || defaultTopic;
  const hasKey = (getField('SharedAccessKeyName') && getField('SharedAccessKey')) || getField('SharedAccessSignature');
  if (!servers) throw new UsageError('The connection string has no Endpoint=sb://HOST/.');
  if (endpoint && !hasKey) {
    throw new UsageError(
      'The connection string needs SharedAccessKeyName and SharedAccessKey. In a shell, put quotes around it.',
    );
  }
  if (!topic) throw new UsageError('The connection string has no EntityPath. Add it, or give --kafka-topic.');
  const credentials = hasKey ? { username: '$ConnectionString', password: text } : {};
  return createSettings(servers, topic, { ...tlsOptions, ...credentials }, endpoint ? EVENT_HUBS_PORT : KAFKA_PORT);
}

function parseKafkaUrl(url: string, defaultTopic: string, security: SecurityOptions): KafkaSettings {
  // `URL` cannot parse a list of hosts.
  const parts = /^kafka:\/\/(?:([^:]*)(?::(.*))?@)?([^/@?]+)(?:\/([^/@?]*)\/?)?(?:\?tls=(\w+))?$/i.exec(url);
  const [, username, password, servers, topic, tls] = parts ?? [];
  if (!servers || !(topic || defaultTopic)) throw new UsageError(`Invalid Kafka URL: expected ${URL_FORMAT}.`);
  return createSettings(servers, topic || defaultTopic, {
    caFile: security.caFile,
    tls: parseBoolean(tls, 'In a Kafka URL, tls') ?? security.tls,
    username: username ? unescapeUrl(username) : security.username,
    password: password ? unescapeUrl(password) : security.password,
  });
}

function createSettings(
  servers: string,
  topic: string,
  security: SecurityOptions,
  defaultPort = KAFKA_PORT,
): KafkaSettings {
  const { username, password, caFile } = security;
  if (!/^[\w.-]{1,249}$/.test(topic)) {
    throw new UsageError('Invalid Kafka topic: expected 1 to 249 letters, digits, dots, underscores and hyphens.');
  }
  if (username && !password) throw new UsageError('The Kafka user needs --sasl-password (SASL_PASSWORD).');
  if (password && !username) throw new UsageError('The Kafka password needs --sasl-username (SASL_USERNAME).');
  const addresses = servers.replace(/[\s,]+$/, '').split(/[\s,]+/);
  return {
    brokers: addresses.map((address) => parseBroker(address, defaultPort)),
    topic,
    tls: security.tls ?? Boolean(password || caFile || /ssl:\/\//i.test(servers)),
    ...(caFile && { caFile }),
    ...(username && password && { credentials: { username, password } }),
  };
}

function parseBroker(address: string, defaultPort: number): { host: string; port: number } {
  // Kafka's own tools allow a listener protocol prefix.
  const parts = /^(?:(?:sasl_)?(?:plaintext|ssl):\/\/)?(?:([\w.-]+)|\[([\da-f:.]+)\])(?::(\d+))?$/i.exec(address);
  const host = parts?.[1] ?? parts?.[2];
  const port = Number(parts?.[3] ?? defaultPort);
  if (!host || port < 1 || port > 65_535) {
    throw new UsageError('Invalid Kafka broker list: expected comma-separated HOST:PORT with PORT from 1 to 65535.');
  }
  return { host: host.toLowerCase(), port };
}
