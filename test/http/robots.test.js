import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseRobotsRules } from '../../src/http/politeness/robots-rules.js';
import { getProductToken } from '../../src/http/user-agent.js';
import { createTestFetcher, OBEY_ROBOTS_OPTIONS, PAGE_OPTIONS, startHttpServer } from '../support/http.js';

const ORIGIN = 'https://a.example';
const WILDCARD_GROUP = 'User-agent: *\n';

describe('RFC 9309', () => {
  test.each([
    [
      '2.2.1 the matching group replaces *',
      `${WILDCARD_GROUP}Disallow: /\nUser-agent: fountain\nDisallow: /b`,
      '/a',
      '/b',
    ],
    ['2.2.1 groups are merged', 'User-agent: FOUNTAIN\nDisallow: /a\nUser-agent: Fountain\nDisallow: /b', '/c', '/a'],
    [
      '2.2.1 a longer product token does not match',
      `User-agent: Fountainhead\nDisallow: /\n${WILDCARD_GROUP}Disallow: /b`,
      '/a',
      '/b',
    ],
    [
      '2.2.1 a wildcard ends the token',
      `User-agent: fountain*\nDisallow: /b\n${WILDCARD_GROUP}Disallow: /`,
      '/a',
      '/b',
    ],
    ['2.2.1 a wildcard in another token', 'User-agent: *bot\nUser-agent: Foun*\nDisallow: /', '/a'],
    ['2.2.1 a group has several names', 'User-agent: Fountain\n\nUser-agent: x\nDisallow: /b', '/a', '/b'],
    ['5.1 an empty last group allows all', `${WILDCARD_GROUP}Disallow: /\nUser-agent: Fountain`, '/a'],
    ['2.2.2 an empty rule forbids nothing', `${WILDCARD_GROUP}Disallow:\nUser-agent: x\nDisallow: /`, '/a'],
    ['2.2.2 rules before any group are ignored', `Disallow: /a\n${WILDCARD_GROUP}Disallow: /b`, '/a', '/b'],
    ['2.2.2 the longest match wins', `${WILDCARD_GROUP}Allow: /a/\nDisallow: /a/b\nDisallow: /`, '/a/c', '/a/b'],
    ['2.2.2 allow wins a tie', `${WILDCARD_GROUP}Disallow: /a\nAllow: /a`, '/a'],
    ['2.2.2 paths keep their case', `${WILDCARD_GROUP}Disallow: /A`, '/a', '/A'],
    ['2.2.2 the query counts', `${WILDCARD_GROUP}Disallow: /a?b=c`, '/a', '/a?b=c'],
    ['2.2.2 other characters are escaped', `${WILDCARD_GROUP}Disallow: /ツ`, '/a', '/%e3%83%84'],
    ['2.2.2 unreserved characters are unescaped', `${WILDCARD_GROUP}Disallow: /%62az`, '/bar', '/b%61z'],
    ['2.2.2 an escaped slash is no slash', `${WILDCARD_GROUP}Disallow: /a/b`, '/a%2Fb', '/a/b'],
    ['2.2.3 * and $', `${WILDCARD_GROUP}Disallow: /*.gif$ # pictures`, '/a.gif?b', '/a/b.gif'],
    ['2.2.3 a literal *', `${WILDCARD_GROUP}Disallow: /a-%2A.html`, '/a-b.html', '/a-*.html'],
    ['2.2.3 a literal $', `${WILDCARD_GROUP}Disallow: /a-%24`, '/a-', '/a-$'],
    ['2.2.2 brackets and bars', `${WILDCARD_GROUP}Disallow: /*?f[0]=a|b`, '/a?f=1', '/a?f[0]=a|b'],
    ['2.2.2 brackets that the link escapes', `${WILDCARD_GROUP}Disallow: /*?f[0]`, '/a?f=1', '/a?f%5b0%5d'],
    ['2.2.2 brackets that the rule escapes', `${WILDCARD_GROUP}Disallow: /%5Ba%5D^{'}`, '/a', "/[a]^{'}"],
    ['2.2.2 an empty query', `${WILDCARD_GROUP}Disallow: /*?`, '/a', '/a?'],
    ['2.2.3 the segments of a rule do not overlap', `${WILDCARD_GROUP}Disallow: /ab*ba$`, '/aba', '/abba'],
    ['2.2.3 $ without a wildcard', `${WILDCARD_GROUP}Disallow: /a$`, '/aa', '/a'],
    ['2.2.4 other records do not end a group', `${WILDCARD_GROUP}Sitemap: /s\nUser-agent: x\nDisallow: /b`, '/a', '/b'],
    ['2.2 any line ending, and a BOM', '\ufeffUser-agent : *\rDisallow:/b\r\n', '/a', '/b'],
  ])('%s', (_, text, allowed, disallowed) => {
    const rules = parseRobotsRules(text, 'Fountain');
    expect(rules.isAllowed(new URL(allowed, ORIGIN))).toBe(true);
    if (disallowed) expect(rules.isAllowed(new URL(disallowed, ORIGIN))).toBe(false);
  });

  test.each([
    [401, { kind: 'fetched' }],
    [404, { kind: 'fetched' }],
    [429, { cause: 'RobotsUnreachable', isTransient: true }],
    [503, { cause: 'RobotsUnreachable', isTransient: true }],
  ])('2.3.1 a robots.txt with status %i', async (status, outcome) => {
    const site = await startHttpServer(({ url }, response) => response.writeHead(url === '/' ? 200 : status).end());
    expect(await createTestFetcher().get(site.url('a.example'), OBEY_ROBOTS_OPTIONS)).toMatchObject(outcome);
    expect(site.paths().includes('/')).toBe(outcome.kind === 'fetched');
  });

  test('2.3.1.2 five redirects are followed, across hosts, and the rules apply to the original host', async () => {
    const site = await startHttpServer(({ url }, response) => {
      const redirectNumber = url === '/robots.txt' ? 1 : Number(url.slice(1)) + 1;
      if (redirectNumber > 5) response.end(`${WILDCARD_GROUP}Disallow: /`);
      else response.writeHead(301, { location: site.url('b.example', `/${redirectNumber}`) }).end();
    });
    expect(await createTestFetcher().get(site.url('a.example'), OBEY_ROBOTS_OPTIONS)).toMatchObject({
      cause: 'RobotsDisallowed',
    });
  });

  test('2.5 the first 500 KiB of a longer file count', async () => {
    const filler = `${'#'.repeat(1023)}\n`.repeat(499);
    const site = await startHttpServer((_, response) =>
      response.end(`${WILDCARD_GROUP}${filler}Disallow: /\n${filler.repeat(4)}`),
    );
    expect(await createTestFetcher().get(site.url('a.example'), OBEY_ROBOTS_OPTIONS)).toMatchObject({
      cause: 'RobotsDisallowed',
    });
  });
});

test('the target of a redirect is checked against its own robots.txt', async () => {
  const site = await startHttpServer(({ url, host }, response) => {
    if (url === '/robots.txt') response.end(host === 'b.example' ? `${WILDCARD_GROUP}Disallow: /` : '');
    else response.writeHead(302, { location: site.url('b.example', '/secret') }).end();
  });
  expect(await createTestFetcher().get(site.url('a.example'), OBEY_ROBOTS_OPTIONS)).toMatchObject({
    cause: 'RobotsDisallowed',
  });
  expect(site.paths()).not.toContain('/secret');
});

test('ignoresRobots skips the request for robots.txt', async () => {
  const site = await startHttpServer((_, response) => response.end(`${WILDCARD_GROUP}Disallow: /`));
  await createTestFetcher().get(site.url('a.example', '/feed'), PAGE_OPTIONS);
  expect(site.paths()).toEqual(['/feed']);
});

test.each([
  ['Fountain/1.0 (feed finder)', 'Fountain'],
  ['Mozilla/5.0 (compatible; my-bot/2.1)', 'my-bot'],
])('the user agent %s is matched as %s', (agent, token) => expect(getProductToken(agent)).toBe(token));

test('a URL in a query matches whether it is percent-encoded in the rule, in the link or in neither', () => {
  const variants = ['/go?to=https://a.example', '/go?to=https%3A%2F%2Fa.example'];
  for (const rule of variants) {
    const rules = parseRobotsRules(`User-agent: *\nDisallow: ${rule}`, 'Fountain');
    expect(variants.map((path) => rules.isAllowed(new URL(path, ORIGIN)))).toEqual([false, false]);
  }
});

test('wildcards match as a regular expression would', async () => {
  const text = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 8 });
  const property = fc.property(text('ab*'), fc.constantFrom('', '$'), text('ab'), (pattern, end, path) => {
    const isAllowed = parseRobotsRules(`${WILDCARD_GROUP}Disallow: /${pattern}${end}`, 'Fountain').isAllowed(
      new URL(`/${path}`, ORIGIN),
    );
    expect(isAllowed).toBe(!new RegExp(`^/${pattern.replaceAll('*', '.*')}${end}`).test(`/${path}`));
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test('a URL that would take too many steps to match is disallowed', () => {
  const rules = parseRobotsRules(
    WILDCARD_GROUP + Array.from({ length: 10_000 }, (_, n) => `Disallow: /*a*b${n}`).join('\n'),
    'Fountain',
  );
  expect(['/aaa', `/${'a'.repeat(2000)}`].map((path) => rules.isAllowed(new URL(path, ORIGIN)))).toEqual([true, false]);
});
