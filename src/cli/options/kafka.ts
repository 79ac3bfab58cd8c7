import type { Command } from 'commander';
import { UsageError } from '../../common/errors.js';

/**
 * The environment variables are read with the Kafka settings, not by Commander, so that no secret appears in the help.
 */
export function addKafkaFlags(command: Command): Command {
  return command
    .option('--kafka-bootstrap-servers <hosts>', 'Kafka brokers, as HOST:PORT,… (env: KAFKA_BOOTSTRAP_SERVERS)')
    .option('--kafka-topic <name>', 'the Kafka topic (env: KAFKA_TOPIC)')
    .option('--sasl-username <name>', 'the user for SASL PLAIN (env: SASL_USERNAME)')
    .option('--sasl-password <password>', 'its password (env: SASL_PASSWORD)')
    .option(
      '-c, --connection-string <text>',
      'an Event Hubs or Fabric connection string, instead of the above (env: CONNECTION_STRING)',
    )
    .option('--kafka-tls', 'use TLS; the default with a password or a CA file (env: KAFKA_ENABLE_TLS)')
    .option('--no-kafka-tls', 'disable TLS, even with a password')
    .option('--kafka-ca-file <file>', "the CA certificate that signs the brokers' certificates (env: KAFKA_CA_FILE)");
}

export type QueueFlag = { queue?: string };

/** Flags that all commands accept, and that are harmless where they do not apply. */
const COMMON_FLAGS = [
  'queue',
  'store',
  'stateDir',
  'quiet',
  'allowPrivate',
  'userAgent',
  'contact',
  'concurrency',
  'host',
  'allowedHost',
];

export function addQueueFlag(command: Command, purpose: string): Command {
  return command.option('--queue <url>', `${purpose}: kafka://BROKER/TOPIC`);
}

/** Throws for a flag outside `allowedFlags`: the workers run the tasks, so it would be silently ignored. */
export function rejectFlagsWithQueue(command: Command, allowedFlags: readonly string[]): void {
  for (const option of command.options) {
    const name = option.attributeName();
    if (command.getOptionValueSource(name) !== 'cli' || [...COMMON_FLAGS, ...allowedFlags].includes(name)) continue;
    throw new UsageError(`${option.long} cannot be used with --queue; pass it to \`fountain worker\` instead`);
  }
}
