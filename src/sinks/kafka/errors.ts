import { getErrorMessage } from '../../common/errors.js';

export type KafkaFailure = {
  /**
   * `setup` is a configuration error; `record` is caused by the sent records; `disconnect` is either that or an
   * `outage`.
   */
  kind: 'setup' | 'record' | 'disconnect' | 'outage';
  reason: string;
};

type RootCause = Error & { code?: string; apiId?: string };

/** Keyed by the Kafka protocol's error name. */
const FAILURES_BY_API_ERROR: Record<string, KafkaFailure> = {
  SASL_AUTHENTICATION_FAILED: { kind: 'setup', reason: 'the broker rejected the username, password or access key' },
  UNSUPPORTED_SASL_MECHANISM: { kind: 'setup', reason: 'the broker does not support the SASL mechanism PLAIN' },
  ILLEGAL_SASL_STATE: { kind: 'setup', reason: 'the broker does not support SASL authentication on this port' },
  TOPIC_AUTHORIZATION_FAILED: { kind: 'setup', reason: 'this user is not authorized to access the topic' },
  INVALID_TOPIC_EXCEPTION: { kind: 'setup', reason: 'the broker rejected the topic name as invalid' },
  MESSAGE_TOO_LARGE: { kind: 'record', reason: 'too large for the broker' },
  RECORD_LIST_TOO_LARGE: { kind: 'record', reason: 'too large for the broker' },
  INVALID_RECORD: { kind: 'record', reason: 'the broker rejected the record as invalid' },
};

/** Returns the innermost errors: the client wraps an error once per retry and layer. */
function getRootCauses(error: unknown): RootCause[] {
  if (error instanceof AggregateError && error.errors.length > 0) return error.errors.flatMap(getRootCauses);
  if (!(error instanceof Error)) return [];
  return error.cause ? getRootCauses(error.cause) : [error];
}

function isDisconnect({ code, message }: RootCause): boolean {
  return code === 'ECONNRESET' || code === 'EPIPE' || message.startsWith('Connection closed');
}

/** Classifies an error thrown by the Kafka client. */
export function classifyKafkaError(error: unknown): KafkaFailure {
  const causes = getRootCauses(error);
  const knownFailure = causes.map(({ apiId = '' }) => FAILURES_BY_API_ERROR[apiId]).find(Boolean);
  if (knownFailure) return knownFailure;
  if (causes.length > 0 && causes.every(isDisconnect)) {
    return {
      kind: 'disconnect',
      reason: 'the broker closed the connection (if this persists, check the TLS and SASL settings)',
    };
  }
  const lastCause = causes.at(-1);
  const hint = /CERT|SIGNATURE/.test(lastCause?.code ?? '')
    ? ' (set KAFKA_CA_FILE to the certificate authority to trust)'
    : '';
  return { kind: 'outage', reason: getErrorMessage(lastCause ?? error) + hint };
}
