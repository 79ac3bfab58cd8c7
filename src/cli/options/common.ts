import { type Command, InvalidArgumentError, Option } from 'commander';
import { printError } from '../reporters/terminal.js';

export type StoreFlags = { stateDir?: string; store?: string };
export type HttpFlags = { allowPrivate?: boolean; userAgent?: string; contact?: string; concurrency?: number };
export type QuietFlag = { quiet?: boolean };

/** Wrappers such as `timeout` and `npx` forward a signal that the process has already received. */
const DUPLICATE_SIGNAL_WINDOW_MS = 1000;

export function parsePositiveInteger(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('Expected a positive integer.');
  return Number(text);
}

/** The argument parser of a repeatable flag. */
export function collectValues(value: string, values: string[] = []): string[] {
  return [...values, value];
}

/** Lets `-word` exclude a word. A leading space keeps Commander from parsing it as combined short flags. */
export function allowExcludedWords(command: Command): Command {
  const parseOptions = command.parseOptions.bind(command);
  command.parseOptions = (args) => parseOptions(args.map((arg) => (/^-[^-]./.test(arg) ? ` ${arg}` : arg)));
  return command;
}

export function addStoreFlags(command: Command): Command {
  return command
    .addOption(
      new Option('--state-dir <dir>', 'the state directory (default: in your data directory)').env('STATE_DIR'),
    )
    .addOption(new Option('--store <url>', 'store the state in this Postgres database instead').env('FOUNTAIN_STORE'));
}

export function addHttpFlags(command: Command): Command {
  return command
    .option('--allow-private', 'also fetch private, loopback and link-local IP addresses')
    .option('--user-agent <text>', 'the User-Agent to send; its first word is matched in robots.txt')
    .option('--contact <address>', 'your email address or URL, added to the User-Agent for site owners')
    .option('--concurrency <n>', 'the maximum number of concurrent requests (default: 384)', parsePositiveInteger);
}

export function addQuietFlag(command: Command): Command {
  return command.option('-q, --quiet', 'print only warnings and errors');
}

/**
 * Returns the `signal` and `onNotice` options of a library call: notices go to stderr, and SIGINT or SIGTERM starts a
 * graceful shutdown. A second signal, a second or more later, exits immediately.
 */
export function createProcessHooks(): { signal: AbortSignal; onNotice: (text: string) => void } {
  const abortController = new AbortController();
  let stoppedAt: number | undefined;
  const handleSignal = () => {
    stoppedAt ??= Date.now();
    if (Date.now() - stoppedAt > DUPLICATE_SIGNAL_WINDOW_MS) process.exit(1);
    abortController.abort();
  };
  process.on('SIGINT', handleSignal).on('SIGTERM', handleSignal);
  return { signal: abortController.signal, onNotice: printError };
}
