import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

const DAY = 86_400_000;
const formatDid = (name) => `did:plc:${name}`;

/**
 * A loopback AppView that implements the `app.bsky` lexicons. `me.example` follows all of `accounts`, each `{ website,
 * description, isHidden, hasOptedOut, isGone, isBroken, posts: [{ record, labels, daysAgo, repostOf }] }`, newest post first.
 */
export async function serveAppView(accounts, { pageSize = 100 } = {}) {
  const requests = [];
  const rateLimitHeaders = [];
  const createBasicProfile = (name) => ({
    did: formatDid(name),
    handle: `${name}.example`,
    labels: accounts[name]?.isHidden ? [{ src: formatDid(name), val: '!no-unauthenticated' }] : [],
  });
  const createProfileView = (name) => ({ ...createBasicProfile(name), description: accounts[name].description });
  const parseName = (did) => did.replace('did:plc:', '');

  function createFeedItem(name, { record, labels, daysAgo = 0, repostOf }) {
    const indexedAt = new Date(Date.now() - daysAgo * DAY).toISOString();
    const post = {
      author: createBasicProfile(repostOf ?? name),
      record: { ...record, createdAt: indexedAt },
      labels,
      indexedAt,
    };
    return {
      post,
      reason: repostOf && { $type: 'app.bsky.feed.defs#reasonRepost', by: createBasicProfile(name), indexedAt },
    };
  }

  function createPage(list, items, query) {
    const limit = Number(query.get('limit') ?? 50);
    if (limit > 100) throw new Error('limit can not be greater than 100');
    const start = Number(query.get('cursor') ?? 0);
    const end = start + Math.min(limit, pageSize);
    return { [list]: items.slice(start, end), cursor: end < items.length ? String(end) : undefined };
  }

  const methods = {
    'app.bsky.graph.getFollows'(query) {
      if (query.get('actor') !== 'me.example') throw new Error('Profile not found');
      return {
        subject: createBasicProfile('me'),
        ...createPage('follows', Object.keys(accounts).map(createProfileView), query),
      };
    },
    'app.bsky.actor.getProfiles'(query) {
      const names = query.getAll('actors').map(parseName);
      if (names.length > 25) throw new Error('actors must not have more than 25 elements');
      return { profiles: names.map((name) => ({ ...createProfileView(name), website: accounts[name].website })) };
    },
    'com.atproto.repo.getRecord'(query) {
      const isDeclaration =
        query.get('collection') === 'app.bsky.actor.contentVisibilityDeclaration' && query.get('rkey') === 'self';
      if (!isDeclaration || !accounts[parseName(query.get('repo'))].hasOptedOut)
        throw new Error('Could not locate record');
      return { value: { hideFromAlgorithmicRecommendations: true } };
    },
    'app.bsky.feed.getAuthorFeed'(query) {
      const name = parseName(query.get('actor'));
      if (accounts[name].isGone) throw new Error('Profile not found');
      return createPage(
        'feed',
        (accounts[name].posts ?? []).map((post) => createFeedItem(name, post)),
        query,
      );
    },
  };

  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://appview');
    const method = pathname.replace('/xrpc/', '');
    requests.push({ method, actor: searchParams.get('actor'), at: Date.now() });
    if (accounts[parseName(searchParams.get('actor') ?? '')]?.isBroken) return void response.end('<html>');
    if (rateLimitHeaders.length > 0) return void response.writeHead(429, rateLimitHeaders.shift()).end();
    try {
      response.end(JSON.stringify(methods[method](searchParams)));
    } catch ({ message }) {
      response.writeHead(400).end(JSON.stringify({ error: 'InvalidRequest', message }));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    throttleNext: (headers) => rateLimitHeaders.push(headers),
  };
}
