import { getFips, type X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import tls, { type ConnectionOptions, type SecureContext, type TLSSocket } from 'node:tls';

/**
 * The groups that browsers offer; `*` sends a key share. If a system's configuration prefers P-384 and ML-KEM is not
 * offered, each handshake costs several times as much.
 */
const CURVES = '*X25519MLKEM768:*X25519:P-256:P-384:P-521';
const HOSTNAME_CHECK_OPTIONS = { partialWildcards: false };
const getEmptyCertificate = () => ({});

/** `peerCertificate` is the server's certificate, whether or not it was verified. */
export type SecureSocket = TLSSocket & { peerCertificate?: X509Certificate };

/** With `usesHttp2`, ALPN offers HTTP/2, and undici uses it if the server selects it. */
export type TlsSettings = { secureContext?: SecureContext; usesHttp2?: boolean };

let sharedContext: SecureContext | undefined;

/** Without `caCertificates`, Node's default CAs are trusted. */
export function createSecureContext(caCertificates?: string[]): SecureContext {
  return tls.createSecureContext({ ca: caCertificates, ...(getFips() ? {} : { ecdhCurve: CURVES }) });
}

/** Returns the CA Issuers URL from a certificate's Authority Information Access extension. */
export function getIssuerUrl({ infoAccess }: X509Certificate): string | undefined {
  return /^CA Issuers - URI:(http:\/\/\S{1,500})$/m.exec(infoAccess ?? '')?.[1];
}

function checkCertificateName(certificate: X509Certificate | undefined, name: string): Error | undefined {
  const match = isIP(name) ? certificate?.checkIP(name) : certificate?.checkHost(name, HOSTNAME_CHECK_OPTIONS);
  // OpenSSL interprets a leading dot as any subdomain.
  if (match && !name.startsWith('.')) return undefined;
  return Object.assign(new Error(`the certificate is not for ${name}`), { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
}

/** Opens a verified TLS connection for `hostname`, to an IP address or through a proxy tunnel. */
export function connectTls(
  hostname: string,
  { host, port, socket: tunnel }: Pick<ConnectionOptions, 'host' | 'port' | 'socket'>,
  { secureContext, usesHttp2 }: TlsSettings = {},
): SecureSocket {
  sharedContext ??= createSecureContext();
  const name = hostname.replace(/^\[|[\].]$/g, '');
  const socket: SecureSocket = tls.connect({
    host,
    port,
    socket: tunnel,
    servername: isIP(name) ? undefined : name,
    secureContext: secureContext ?? sharedContext,
    ALPNProtocols: usesHttp2 ? ['h2', 'http/1.1'] : ['http/1.1'],
    checkServerIdentity: () => checkCertificateName(socket.peerCertificate, name),
  });
  // Runs before Node's own listener, which destroys the socket if verification fails.
  socket.prependListener('secure', () => {
    socket.peerCertificate = socket.getPeerX509Certificate();
  });
  // Node converts the entire verified chain to JavaScript objects only to check the hostname, which OpenSSL does far
  // faster.
  return Object.assign(socket, { getPeerCertificate: getEmptyCertificate });
}
