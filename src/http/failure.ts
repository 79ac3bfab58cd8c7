import { isIPv4 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { getErrorMessage } from '../common/errors.js';

/** The values of `exception_class`; docs/fetching.md explains each. */
export type FailureCause =
  | 'DnsError'
  | 'ConnectionError'
  | 'TlsError'
  | 'Timeout'
  | 'HttpError'
  | 'BadResponse'
  | 'BadRedirect'
  | 'LoginRequired'
  | 'TooLarge'
  | 'PrivateAddress'
  | 'Blocked'
  | 'SetAside'
  | 'RobotsDisallowed'
  | 'RobotsUnreachable'
  | 'NotAFeed'
  | 'BadFeed';

export type Failure = {
  kind: 'failed';
  cause: FailureCause;
  /** Never contains a URL path or query, which may be secret. */
  reason: string;
  status?: number;
  /** Whether a retry of the same request may succeed. */
  isTransient: boolean;
  /** The earliest retry time, from `Retry-After`. */
  retryAt?: number;
  /** Identifies a possible captive portal: the private IP address resolved, or the issuer of an invalid certificate. */
  interceptor?: string;
  /** The URL of the intermediate certificate that the server omitted from its chain. */
  issuerUrl?: string;
};

export function createPermanentFailure(cause: FailureCause, reason: string, status?: number): Failure {
  return { kind: 'failed', cause, reason, status, isTransient: false };
}

export function createTransientFailure(cause: FailureCause, reason: string, status?: number): Failure {
  return { kind: 'failed', cause, reason, status, isTransient: true };
}

export function createStatusFailure(status: number): Failure {
  const isTransient = status === 408 || status === 429 || status >= 500;
  return { kind: 'failed', cause: 'HttpError', reason: `HTTP ${status}`, status, isTransient };
}

/** Whether no response was received, which is also the symptom of a local network outage. */
export function isNoResponseFailure({ cause, status }: Failure): boolean {
  return status === undefined && (cause === 'DnsError' || cause === 'ConnectionError' || cause === 'Timeout');
}

const TLS_ERROR_CODE = /CERT|^ERR_(?:TLS|SSL)|^UNABLE_TO_|^INVALID_(?:CA|PURPOSE)|^EPROTO$/;
const MISSING_ISSUER_CODE = /^UNABLE_TO_(?:VERIFY_LEAF_SIGNATURE|GET_ISSUER_CERT)/;
const RESOURCE_ERROR_CODE = /^E(?:MFILE|NFILE|NOBUFS|NOMEM|ADDRINUSE)$/;

type NetworkError = NodeJS.ErrnoException & { address?: string; issuer?: string; issuerUrl?: string };

/** Whether this machine has run out of file descriptors, memory or ports. */
export function isLocalResourceError({ code = '', address = '' }: NetworkError): boolean {
  // For an IPv6 address, EADDRNOTAVAIL usually means no IPv6 connectivity rather than port exhaustion.
  return RESOURCE_ERROR_CODE.test(code) || (code === 'EADDRNOTAVAIL' && isIPv4(address) && hasIpv4());
}

function hasIpv4(): boolean {
  try {
    return Object.values(networkInterfaces()).some((interfaces) =>
      interfaces?.some((networkInterface) => networkInterface.family === 'IPv4' && !networkInterface.internal),
    );
  } catch {
    return true;
  }
}

/** Whether the HTTP parser rejected the response. undici reports an unsolicited `100 Continue` as "bad response". */
export function isHttpParseError({ name, code, message }: NetworkError): boolean {
  return name === 'HTTPParserError' || /^HPE_|CONTENT_LENGTH_MISMATCH/.test(String(code)) || message === 'bad response';
}

export function createFailureFromError(error: NetworkError): Failure {
  const code = String(error.code ?? '');
  const reason = getErrorMessage(error).slice(0, 200);
  if (TLS_ERROR_CODE.test(code)) {
    const issuerUrl = MISSING_ISSUER_CODE.test(code) ? error.issuerUrl : undefined;
    return { ...createPermanentFailure('TlsError', code), interceptor: error.issuer?.slice(0, 200), issuerUrl };
  }
  if (code.includes('TIME')) return createTransientFailure('Timeout', reason);
  if (isHttpParseError(error) || /HEADERS_OVERFLOW|INVALID_ARG/.test(code))
    return createPermanentFailure('BadResponse', reason);
  return createTransientFailure('ConnectionError', reason);
}
