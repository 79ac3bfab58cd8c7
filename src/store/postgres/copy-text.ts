const SPECIAL_CHARACTER = /[\\\t\n\r\0]/g;
/** Postgres cannot store a NUL in text. */
const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r', '\0': '' };

const escapeCharacter = (character: string) => ESCAPES[character] ?? '';

function formatCopyField(value: unknown): string {
  if (typeof value === 'string') return value.replace(SPECIAL_CHARACTER, escapeCharacter);
  if (value === null) return '\\N';
  return value instanceof Uint8Array ? `\\\\x${value.toHex()}` : String(value);
}

/** Formats `values` as one line in the text format of `COPY`. */
export function formatCopyRow(values: readonly unknown[]): string {
  return `${values.map(formatCopyField).join('\t')}\n`;
}
