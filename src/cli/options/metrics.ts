import { type Command, InvalidArgumentError } from 'commander';
import type { Metric } from '../../server/metrics/prometheus.js';
import type { HostOptions } from '../../server/middleware/access-control.js';
import { printLine } from '../reporters/terminal.js';

export type { Metric };
export type HostFlags = { host?: string; allowedHost?: string[] };
export type MetricsFlag = HostFlags & { metricsPort?: number };

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) {
    throw new InvalidArgumentError('Expected a port from 1 to 65535, or 0 for any free port.');
  }
  return Number(text);
}

export function addHostFlags(command: Command, listenerName: string): Command {
  return command
    .option('--host <address>', `the IP address that ${listenerName} listens on, such as 0.0.0.0 (default: 127.0.0.1)`)
    .option(
      '--allowed-host <name>',
      'a host name to accept in the Host header; repeatable',
      (names, previous: string[] = []) => [...previous, ...names.split(',')],
    );
}

export function getHostOptions({ host, allowedHost }: HostFlags): HostOptions {
  return { host, allowedHosts: allowedHost };
}

export function addMetricsFlag(command: Command): Command {
  command.option('--metrics-port <port>', 'serve /healthz and /metrics on this port', parsePort);
  return addHostFlags(command, 'the metrics port');
}

/** Serves `/healthz` and `/metrics` while `callback` runs, if `flags.metricsPort` is set. */
export async function withMetrics<Value>(
  flags: MetricsFlag,
  getMetrics: () => Metric[],
  callback: () => Promise<Value>,
): Promise<Value> {
  const { metricsPort: port } = flags;
  if (port === undefined) return callback();
  const { serveMetrics } = await import('../../server/metrics/metrics-server.js');
  const server = await serveMetrics({ port, ...getHostOptions(flags) }, getMetrics);
  if (port === 0) printLine(`Metrics are at ${server.url}/metrics`);
  try {
    return await callback();
  } finally {
    await server.close();
  }
}
