import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createTempDirectory } from '../support/command.js';
import { createTestFetcher, fetchInSubprocess, PAGE_OPTIONS, startHttpServer } from '../support/http.js';

/** Certificates are files named after their subjects. `root` is trusted through `env`. */
async function setUp() {
  const directory = createTempDirectory();
  const openssl = (...args) => execFileSync('openssl', args, { cwd: directory, stdio: 'pipe' });
  const read = (file) => readFileSync(join(directory, file));
  const issuers = await startHttpServer(({ url }, response) => response.end(new X509Certificate(read(url)).raw));
  const issueCertificate = (name, { issuedBy, names, subject = name, fetchFrom = issuedBy } = {}) => {
    const extensions = [`basicConstraints=CA:${names ? 'FALSE' : 'TRUE'}`];
    if (names) extensions.push(`subjectAltName=${names}`);
    if (issuedBy) extensions.push(`authorityInfoAccess=caIssuers;URI:${issuers.url('ca.example', `/${fetchFrom}`)}`);
    openssl(
      ...`req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -out ${name}`.split(' '),
      ...['-subj', `/CN=${subject}`, ...(issuedBy ? ['-CA', issuedBy, '-CAkey', `${issuedBy}.key`] : [])],
      ...extensions.flatMap((extension) => ['-addext', extension]),
    );
  };
  let count = 0;
  const startHttpsServer = async (names, options = { issuedBy: 'root' }) => {
    const name = `site${count++}`;
    issueCertificate(name, { names, subject: 'subject.example', ...options });
    const server = createServer({ key: read(`${name}.key`), cert: read(name) }, (_, response) => response.end());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    return (host = 'good.example') => `https://${host}:${server.address().port}/`;
  };
  issueCertificate('root');
  const env = { NODE_EXTRA_CA_CERTS: join(directory, 'root') };
  const expectOutcomes = async (expected, options) => {
    const outcomes = await fetchInSubprocess(Object.keys(expected), { env, ...options });
    expect(Object.fromEntries(Object.keys(expected).map((url, n) => [url, outcomes[n]]))).toEqual(expected);
  };
  return { issueCertificate, startHttpsServer, expectOutcomes, issuers };
}

test('a certificate must come from a trusted CA and match the hostname or IP address', async () => {
  const { startHttpsServer, expectOutcomes } = await setUp();
  const hostnameUrl = await startHttpsServer('DNS:good.example,DNS:*.wild.example');
  const ipAddressUrl = await startHttpsServer('IP:127.0.0.1');
  const selfSigned = await startHttpsServer('DNS:good.example', {});
  await expectOutcomes({
    [hostnameUrl('good.example')]: 'fetched',
    [hostnameUrl('a.wild.example')]: 'fetched',
    [ipAddressUrl('127.0.0.1')]: 'fetched',
    [hostnameUrl('other.example')]: 'TlsError',
    [hostnameUrl('subject.example')]: 'TlsError',
    [hostnameUrl('wild.example')]: 'TlsError',
    [hostnameUrl('a.b.wild.example')]: 'TlsError',
    [hostnameUrl('.good.example')]: 'TlsError',
    [hostnameUrl('.example')]: 'TlsError',
    [hostnameUrl('127.0.0.1')]: 'TlsError',
    [ipAddressUrl('good.example')]: 'TlsError',
    [selfSigned('good.example')]: 'TlsError',
  });
});

test('missing intermediates are fetched once, and accepted only if they chain to a trusted root', async () => {
  const { issueCertificate, startHttpsServer, expectOutcomes, issuers } = await setUp();
  issueCertificate('middle', { issuedBy: 'root' });
  issueCertificate('lower', { issuedBy: 'middle' });
  issueCertificate('untrusted');
  issueCertificate('untrusted-middle', { issuedBy: 'untrusted' });
  issueCertificate('false-root', { subject: 'root' });
  issueCertificate('false-middle', { issuedBy: 'false-root', subject: 'middle' });
  issueCertificate('no-authority', { issuedBy: 'root', names: 'DNS:mine.example' });
  const issuedBy = async (issuer, host, fetchFrom) =>
    (await startHttpsServer('DNS:good.example', { issuedBy: issuer, fetchFrom }))(host);
  await expectOutcomes({
    [await issuedBy('lower')]: 'fetched',
    [await issuedBy('middle')]: 'fetched',
    [await issuedBy('middle')]: 'fetched',
    [await issuedBy('middle', 'other.example')]: 'TlsError',
    [await issuedBy('untrusted')]: 'TlsError',
    [await issuedBy('untrusted-middle')]: 'TlsError',
    [await issuedBy('false-middle')]: 'TlsError',
    [await issuedBy('false-middle', undefined, 'middle')]: 'TlsError',
    [await issuedBy('no-authority')]: 'TlsError',
  });
  expect(issuers.paths().slice(0, 4)).toEqual(['/lower', '/middle', '/middle', '/untrusted']);
});

test('the block list applies to the request for an intermediate', async () => {
  const { issueCertificate, startHttpsServer, issuers } = await setUp();
  issueCertificate('middle', { issuedBy: 'root' });
  const url = (await startHttpsServer('DNS:good.example', { issuedBy: 'middle' }))();
  const fetcher = createTestFetcher({}, { getBlockList: () => ({ has: ({ hostname }) => hostname === 'ca.example' }) });
  expect(await fetcher.get(url, PAGE_OPTIONS)).toMatchObject({ cause: 'TlsError' });
  expect(issuers.connections).toBe(0);
});

test('the same invalid certificate on every site defers the requests, unless a probe URL has a valid one', async () => {
  const { startHttpsServer, expectOutcomes } = await setUp();
  const portal = await startHttpsServer('DNS:portal.example', {});
  const expectForAllSites = (outcome) =>
    Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) => [portal(`site${n}.example`), outcome]));
  await expectOutcomes(expectForAllSites('deferred'), { isConcurrent: true });
  await expectOutcomes(expectForAllSites('TlsError'), {
    isConcurrent: true,
    probeUrls: [(await startHttpsServer('DNS:good.example'))()],
  });
});
