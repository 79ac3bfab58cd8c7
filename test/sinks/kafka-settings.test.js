import { expect, test } from 'vitest';
import { UsageError } from '../../src/common/errors.js';
import { formatKafkaId, resolveKafkaSettings, resolveKafkaUrlSettings } from '../../src/sinks/kafka/settings.js';

const SECRET = 'hunter2';
const NAMESPACE = `Endpoint=sb://ns.example/;SharedAccessKeyName=send;SharedAccessKey=${SECRET}+/=`;
const HUB = `${NAMESPACE};EntityPath=hub`;
const FLAGS = { kafkaBootstrapServers: 'a', kafkaTopic: 't' };
const CREDENTIALS = { saslUsername: 'u', saslPassword: SECRET };
const PLAIN = { brokers: [{ host: 'a', port: 9092 }], topic: 't', tls: false };
const SECURE = { ...PLAIN, tls: true, credentials: { username: 'u', password: SECRET } };
const createHubSettings = (password, topic = 'hub') => ({
  brokers: [{ host: 'ns.example', port: 9093 }],
  topic,
  tls: true,
  credentials: { username: '$ConnectionString', password },
});

test.each([
  ['nothing', {}, {}, undefined],
  ['empty variables', {}, { KAFKA_TOPIC: '', CONNECTION_STRING: '' }, undefined],
  ["another program's credentials", {}, { SASL_USERNAME: 'u', SASL_PASSWORD: SECRET }, undefined],
  ['flags', FLAGS, {}, PLAIN],
  ['flags over variables', FLAGS, { KAFKA_BOOTSTRAP_SERVERS: 'b', KAFKA_TOPIC: 'x' }, PLAIN],
  [
    'variables',
    {},
    { KAFKA_BOOTSTRAP_SERVERS: 'a', KAFKA_TOPIC: 't', SASL_USERNAME: 'u', SASL_PASSWORD: SECRET },
    SECURE,
  ],
  ['a password, so TLS', { ...FLAGS, ...CREDENTIALS }, {}, SECURE],
  ['TLS off by variable', { ...FLAGS, ...CREDENTIALS }, { KAFKA_ENABLE_TLS: 'False' }, { ...SECURE, tls: false }],
  ['TLS on by flag', { ...FLAGS, kafkaTls: true }, { KAFKA_ENABLE_TLS: '0' }, { ...PLAIN, tls: true }],
  ['a CA file, so TLS', FLAGS, { KAFKA_CA_FILE: 'ca.pem' }, { ...PLAIN, tls: true, caFile: 'ca.pem' }],
  ['a protocol prefix', { ...FLAGS, kafkaBootstrapServers: 'SSL://A:9092, ' }, {}, { ...PLAIN, tls: true }],
  [
    'a connection string over the rest',
    { ...FLAGS, ...CREDENTIALS },
    { CONNECTION_STRING: HUB },
    createHubSettings(HUB),
  ],
  ['a quoted connection string', {}, { CONNECTION_STRING: `"${HUB}"\r\n` }, createHubSettings(HUB)],
  [
    "a namespace's connection string",
    { connectionString: NAMESPACE, kafkaTopic: 't' },
    {},
    createHubSettings(NAMESPACE, 't'),
  ],
  ["a plain broker's connection string", { connectionString: 'BootstrapServer=a:9092;EntityPath=t' }, {}, PLAIN],
  ['a URL', { kafkaBootstrapServers: 'kafka://a/t', ...CREDENTIALS }, {}, SECURE],
])('settings from %s', (_, flags, env, expected) => {
  expect(resolveKafkaSettings(flags, env)).toEqual(expected);
});

test.each([
  ['kafka://a/t', { SASL_USERNAME: 'u', SASL_PASSWORD: SECRET, CONNECTION_STRING: HUB }, PLAIN],
  [`kafka://u:${SECRET}@a:9092/t`, {}, SECURE],
  ['kafka://u@a/t', { SASL_PASSWORD: SECRET }, SECURE],
  [`kafka://u:${SECRET}@a/t?tls=false`, {}, { ...SECURE, tls: false }],
  ['kafka://u:p%40/s@s:%@a/t/', {}, { ...SECURE, credentials: { username: 'u', password: 'p@/s@s:%' } }],
])('settings from %s', (url, env, expected) => {
  expect(resolveKafkaUrlSettings(url, env)).toEqual(expected);
});

test('the id contains no credentials, and does not depend on broker order', () => {
  const formatId = (url) => formatKafkaId(resolveKafkaUrlSettings(url, {}));
  expect(formatId(`kafka://u:${SECRET}@b:1,[::1]/t`)).toBe('kafka://[::1]:9092,b:1/t');
  expect(formatId('kafka://[::1],b:1/t')).toBe('kafka://[::1]:9092,b:1/t');
});

test.each([
  [{ kafkaTopic: 't' }, '--kafka-bootstrap-servers'],
  [{ kafkaBootstrapServers: 'a' }, '--kafka-topic'],
  [{ ...FLAGS, saslUsername: 'u' }, '--sasl-password'],
  [{ ...FLAGS, saslPassword: SECRET }, '--sasl-username'],
  [{ ...FLAGS, kafkaTopic: HUB }, 'Invalid Kafka topic'],
  [{ ...FLAGS, kafkaBootstrapServers: HUB }, 'HOST:PORT'],
  [{ ...FLAGS, kafkaBootstrapServers: 'a:99999' }, 'HOST:PORT'],
  [{ connectionString: SECRET }, 'no Endpoint'],
  [{ connectionString: 'Endpoint=sb://ns.example/' }, 'put quotes around it'],
  [{ connectionString: NAMESPACE }, 'no EntityPath'],
  [{ kafkaBootstrapServers: `kafka://u:${SECRET}@a` }, 'Invalid Kafka URL'],
  [{ kafkaBootstrapServers: `kafka://a/t?tls=${SECRET}` }, 'true or false'],
])('rejects %j without revealing a secret', (flags, message) => {
  const parse = () => resolveKafkaSettings(flags, {});
  expect(parse).toThrow(UsageError);
  expect(parse).toThrow(message);
  expect(parse).not.toThrow(SECRET);
});
