/** The two identification bytes and the deflate method, with which every gzip member starts. */
export const GZIP_MAGIC = Buffer.of(0x1f, 0x8b, 8);
const FLAGS = { headerCrc: 2, extra: 4, name: 8, comment: 16, reserved: 0xe0 };

/** Returns the length of the gzip member header (RFC 1952) at the start of `bytes`, or 0 if it is invalid or truncated. */
export function getGzipHeaderLength(bytes: Buffer): number {
  const flags = bytes[3] ?? 0;
  if (bytes.length < 12 || !GZIP_MAGIC.equals(bytes.subarray(0, 3)) || flags & FLAGS.reserved) return 0;
  let length = 10 + (flags & FLAGS.extra ? 2 + bytes.readUInt16LE(10) : 0);
  for (const stringFlag of [FLAGS.name, FLAGS.comment]) {
    if (flags & stringFlag) length = bytes.indexOf(0, length) + 1;
    if (length === 0) return 0;
  }
  if (flags & FLAGS.headerCrc) length += 2;
  return length <= bytes.length ? length : 0;
}
