import { decodeBuffer, getEncoding } from 'encoding-sniffer';

/** Returns a Buffer that shares the memory of `bytes`. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function getSnifferOptions(contentType: string | undefined) {
  const charset = contentType && /charset\s*=\s*["']?([\w:.-]+)/i.exec(contentType)?.[1];
  return { transportLayerEncodingLabel: charset, defaultEncoding: 'utf-8' };
}

/** Decodes by byte order mark, else the content type's charset, else the document's declaration, else as UTF-8. */
export function decodeText(bytes: Uint8Array, contentType?: string): string {
  return decodeBuffer(asBuffer(bytes), getSnifferOptions(contentType));
}

/**
 * Transcodes `xml` to UTF-8, or returns it unchanged if it is UTF-8, so that the parser can decode lazily. Only the
 * first `prologLength` bytes may declare the encoding: a `<meta charset>` in an article is ignored.
 */
export function toUtf8(xml: Buffer, prologLength: number, contentType?: string): Buffer {
  const options = { ...getSnifferOptions(contentType), maxBytes: prologLength };
  return getEncoding(xml, options) === 'UTF-8' ? xml : Buffer.from(decodeBuffer(xml, options));
}
