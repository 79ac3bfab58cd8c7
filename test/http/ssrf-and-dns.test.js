import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { DnsResolver, parseHostsFile } from '../../src/http/transport/dns.js';
import { isPublicIpAddress } from '../../src/http/transport/ip-address.js';
import {
  createTestFetcher,
  OBEY_ROBOTS_OPTIONS,
  PAGE_OPTIONS,
  startDnsServer,
  startHttpServer,
} from '../support/http.js';
import { createRedirectResponse, startMockWeb } from '../support/mock-web.js';

const LOOPBACK_LITERALS = ['127.0.0.1', '127.1', '2130706433', '0x7f.1', '0177.0.0.1', '127.0.0.1.', '[::ffff:7f00:1]'];
const LOOPBACK_NAMES = ['localhost', 'LOCALHOST.', 'app.localhost', 'inside.example'];
const ZONE = {
  'inside.example': { a: [127, 0, 0, 1] },
  // Only ever sent to the mock proxy on loopback, which responds for it.
  'outside.example': { a: [93, 184, 216, 34] },
  'six.example': { aaaa: [...Array(15).fill(0), 1] },
  'dual.example': { a: [127, 0, 0, 2], aaaa: [...Array(10).fill(0), 255, 255, 127, 0, 0, 1] },
  'broken.example': { rcode: 2 },
};

async function mockSystemLookup(name) {
  if (name === 'nas') return ['10.0.0.1'];
  throw Object.assign(new Error('not found'), { code: 'ENOTFOUND' });
}

async function createResolver() {
  const { servers, queriedNames } = await startDnsServer(ZONE);
  return { lookup: new DnsResolver(servers).lookup, queriedNames };
}

test('only globally routable IP addresses are public', () => {
  const ipv4 =
    '0.0.0.0 10.0.0.1 100.64.0.1 127.9.9.9 169.254.0.1 172.16.0.1 192.168.0.1 198.18.0.1 224.0.0.1 240.0.0.1';
  const ipv6 = ':: ::1 fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1';
  expect(`${ipv4} ${ipv6}`.split(' ').filter(isPublicIpAddress)).toEqual([]);
  expect(['93.184.216.34', '172.32.0.1', '2606:2800::1', '64:ff9b::5db8:d822'].every(isPublicIpAddress)).toBe(true);
});

describe('without allowPrivate', () => {
  test.each([...LOOPBACK_LITERALS, ...LOOPBACK_NAMES])('%s gets no connection', async (host) => {
    const site = await startHttpServer((_, response) => response.end());
    const fetcher = createTestFetcher({ allowPrivate: false, lookup: (await createResolver()).lookup });
    for (const options of [PAGE_OPTIONS, OBEY_ROBOTS_OPTIONS]) {
      expect(await fetcher.get(site.url(host), options)).toMatchObject({ cause: 'PrivateAddress', isTransient: false });
    }
    expect(site.connections).toBe(0);
  });

  test('a proxy on loopback is used, but gets no request for a private address', async () => {
    const privateServer = await startHttpServer((_, response) => response.end());
    const web = await startMockWeb((url) =>
      url.search ? createRedirectResponse(url.searchParams.get('to')) : 'A page',
    );
    const fetcher = createTestFetcher({ allowPrivate: false, lookup: (await createResolver()).lookup });
    expect(await fetcher.get('http://outside.example/', OBEY_ROBOTS_OPTIONS)).toMatchObject({ status: 200 });
    for (const host of [...LOOPBACK_LITERALS, ...LOOPBACK_NAMES]) {
      for (const url of [privateServer.url(host), `http://outside.example/?to=${privateServer.url(host)}`]) {
        expect(await fetcher.get(url, OBEY_ROBOTS_OPTIONS), url).toMatchObject({ cause: 'PrivateAddress' });
      }
    }
    expect(new Set(web.requests.map(({ url }) => new URL(url).host))).toEqual(new Set(['outside.example']));
    expect(privateServer.connections).toBe(0);
  });

  test('behind a proxy, a hostname with both private and public addresses is rejected', async () => {
    const web = await startMockWeb();
    const fetcher = createTestFetcher({ allowPrivate: false, lookup: async () => ['93.184.216.34', '127.0.0.1'] });
    expect(await fetcher.get('http://both.example/', PAGE_OPTIONS)).toMatchObject({ cause: 'PrivateAddress' });
    expect(web.requests).toEqual([]);
  });
});

describe('names', () => {
  test('are resolved by the name server, to IPv6 only if there is no IPv4 record', async () => {
    const { lookup } = await createResolver();
    expect(await lookup('inside.example')).toEqual(['127.0.0.1']);
    expect(await lookup('six.example')).toEqual(['::1']);
    expect(await lookup('none.example')).toMatchObject({ cause: 'DnsError', isTransient: false });
    expect(await lookup(`${'a'.repeat(70)}.example`)).toMatchObject({ cause: 'DnsError', isTransient: false });
    expect(await lookup('broken.example')).toMatchObject({ cause: 'DnsError', isTransient: true });
  });

  test('in the hosts file, and IP literals, cause no DNS query', async () => {
    const { lookup, queriedNames } = await createResolver();
    for (const [name, addresses] of parseHostsFile(readFileSync('/etc/hosts', 'utf8'))) {
      expect(await lookup(name)).toEqual(addresses);
    }
    expect(await lookup('[::1]')).toEqual(['::1']);
    expect(queriedNames).toEqual([]);
  });

  test('fall back to their IPv6 address if the IPv4 address is unreachable', async () => {
    const site = await startHttpServer((_, response) => response.end());
    const fetcher = createTestFetcher({ lookup: (await createResolver()).lookup });
    expect(await fetcher.get(site.url('dual.example'), PAGE_OPTIONS)).toMatchObject({ status: 200 });
  });

  test('fall back to the system resolver, after the name servers', async () => {
    const { servers } = await startDnsServer(ZONE);
    const { lookup } = new DnsResolver(servers, mockSystemLookup);
    expect(await lookup('nas')).toEqual(['10.0.0.1']);
    expect(await lookup('inside.example')).toEqual(['127.0.0.1']);
    expect(await lookup('none.example')).toMatchObject({ cause: 'DnsError', isTransient: false });
  });

  test('are resolved by the system if the name server refuses connections', async () => {
    const { servers, close } = await startDnsServer(ZONE);
    await close();
    const { lookup } = new DnsResolver(servers, mockSystemLookup);
    expect(await lookup('none.example')).toMatchObject({ cause: 'DnsError', isTransient: false });
    expect(await lookup('nas')).toEqual(['10.0.0.1']);
  });

  test('a hosts file may have comments, aliases and any letter case', () => {
    const hosts = parseHostsFile('# 10.0.0.9 old\r\n 10.0.0.1\tNAS nas.lan # disk\r\n::1 nas\r\nnonsense here\r\n');
    expect(Object.fromEntries(hosts)).toEqual({ nas: ['10.0.0.1', '::1'], 'nas.lan': ['10.0.0.1'] });
  });
});
