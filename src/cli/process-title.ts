import { maskUrlSecrets } from '../url/redact.js';

const SECRET_FLAG = /^(?:--sasl-password|--connection-string|--webhook|-c)$/;
const FLAG_WITH_SECRET = /^(--sasl-password=|--connection-string=|--webhook=|-[a-bd-z]*c(?=.)).+/s;
const URL_ARGUMENT = /^(--[\w-]+=)?([a-z][\w+.-]*:\/\/.*)$/is;

function redactArgument(argument: string): string {
  const [, flag = '', url] = URL_ARGUMENT.exec(argument) ?? [];
  if (!url) return argument.replace(FLAG_WITH_SECRET, '$1***');
  if (SECRET_FLAG.test(flag.slice(0, -1))) return `${flag}***`;
  return flag + maskUrlSecrets(url);
}

/** Returns `args` with secrets replaced by `***`. */
export function redactArguments(args: readonly string[]): string[] {
  return args.map((argument, index) => (SECRET_FLAG.test(args[index - 1] ?? '') ? '***' : redactArgument(argument)));
}

/** Removes passwords and tokens from the process title, which `ps` shows to other users. */
export function redactProcessTitle(args: readonly string[]): void {
  const redacted = redactArguments(args).join(' ');
  if (redacted !== args.join(' ')) process.title = `fountain ${redacted}`;
}
