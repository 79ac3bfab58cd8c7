import { type Command, InvalidArgumentError, type Option } from 'commander';
import { UsageError } from '../../common/errors.js';

type Environment = Record<string, string | undefined>;

const BOOLEAN_PATTERNS = { on: /^(?:1|true|yes|on)$/i, off: /^(?:0|false|no|off)$/i };
/** These flags have another meaning in other commands, so only `FOUNTAIN_COMMAND_FLAG` sets them. */
const COMMAND_SCOPED_FLAGS = [
  'export --postgres',
  'merge --format',
  'add --category',
  'items --format',
  'items --sort',
  'items --since',
];
/** Kubernetes sets `FOUNTAIN_PORT=tcp://…` in every pod of a namespace that has a service named fountain. */
const SERVICE_LINK = /^tcp:\/\/[^/]+$/;

/**
 * Returns the variable that sets this flag: `FOUNTAIN_COMMAND_FLAG`, or else `FOUNTAIN_FLAG`. An empty one is unset.
 */
function findVariableName(command: Command, { long = '' }: Option, environment: Environment): string | undefined {
  const flag = long.slice(2);
  const names = [
    `${command.name()}-${flag}`,
    ...(COMMAND_SCOPED_FLAGS.includes(`${command.name()} ${long}`) ? [] : [flag]),
  ];
  return names
    .map((name) => `FOUNTAIN_${name.toUpperCase().replaceAll('-', '_')}`)
    .find((name) => environment[name] && !SERVICE_LINK.test(environment[name]));
}

function parseValue(option: Option, text: string): unknown {
  const { parseArg } = option;
  if (!option.required && !option.optional) {
    if (BOOLEAN_PATTERNS.on.test(text)) return !option.negate;
    if (BOOLEAN_PATTERNS.off.test(text)) return undefined;
    throw new InvalidArgumentError('Expected true or false.');
  }
  if (!parseArg) return text;
  const parseNext = (values: unknown, value: string) => parseArg.call(option, value, values);
  const first = parseNext(undefined, text.split(',')[0] ?? '');
  // A flag is repeatable if its parser returns an array.
  if (!Array.isArray(first)) return parseNext(undefined, text);
  return text.split(/\s*,\s*/).reduce(parseNext, undefined);
}

/** Whether the command line has `option` or a conflicting flag. */
function isOverriddenByFlag(command: Command, option: Option): boolean {
  const getConflicts = (candidate: Option) => (candidate as Option & { conflictsWith: string[] }).conflictsWith;
  const name = option.attributeName();
  return command.options.some((other) => {
    const otherName = other.attributeName();
    const isConflict =
      otherName === name || getConflicts(option).includes(otherName) || getConflicts(other).includes(name);
    return isConflict && command.getOptionValueSource(otherName) === 'cli';
  });
}

/** Sets each of `options` that is not on the command line from its environment variable. */
export function applyEnvironment(command: Command, environment: Environment, options = command.options): void {
  for (const option of options) {
    const name = findVariableName(command, option, environment);
    if (!name || isOverriddenByFlag(command, option)) continue;
    try {
      const value = parseValue(option, environment[name]?.trim() ?? '');
      if (value !== undefined) command.setOptionValueWithSource(option.attributeName(), value, 'env');
    } catch (error) {
      throw error instanceof InvalidArgumentError ? new UsageError(`${name} is invalid. ${error.message}`) : error;
    }
  }
}
