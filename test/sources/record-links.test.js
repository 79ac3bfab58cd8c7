import { expect, test } from 'vitest';
import { extractEventLinks, needsParsing } from '../../src/sources/bluesky/record-links.js';
import { RecordRegistry } from '../../src/sources/bluesky/registry.js';
import { ACCOUNT_BUCKET_COUNT } from '../../src/store/crawl/account-sketch.js';
import { createCommitEvent, createPost } from '../support/jetstream.js';

const A = 'https://a.example';
const card = { external: { uri: A } };
const createPostWith = (fields) => ({ ...createPost(), ...fields });
const createProfile = (fields) => ({ $type: 'app.bsky.actor.profile', ...fields });
const createPublication = (fields) => ({ $type: 'site.standard.publication', url: `${A}/`, ...fields });
const createDocument = (site) => ({ $type: 'site.standard.document', site, path: '/essay' });
const createLabels = (val) => ({ labels: { values: [{ val }] } });
const OPT_OUT = { preferences: { showInDiscover: false } };
const AT_URI = 'at://did:plc:author/site.standard.publication/key';

function extractUrls(...events) {
  const publications = new RecordRegistry();
  return events.flatMap((event) => extractEventLinks(event, publications)).map(({ url }) => url);
}

test.each([
  ['facets', createPost(A, 'https://b.example'), [A, 'https://b.example']],
  ['a card', createPostWith({ embed: card }), [A]],
  ["a quote post's card", createPostWith({ embed: { media: card } }), [A]],
  ['a card that repeats a facet', { ...createPost(A), embed: card }, [A]],
  [
    'old entities',
    createPostWith({
      entities: [
        { type: 'link', value: A },
        { type: 'mention', value: 'did:plc:x' },
      ],
    }),
    [A],
  ],
  ["a bridged post's original", createPostWith({ bridgyOriginalUrl: A }), [A]],
  ["a profile's website", createProfile({ website: A }), [A]],
  ['a publication', createPublication(), [`${A}/`]],
  ['a document', createDocument(A), [`${A}/essay`]],
])('extracts links from %s', (_name, record, urls) => {
  expect(extractUrls(createCommitEvent(record))).toEqual(urls);
  expect(needsParsing(JSON.stringify(createCommitEvent(record)))).toBe(true);
});

test.each([
  ['text alone', createCommitEvent(createPostWith({ text: A }))],
  ['a deletion', createCommitEvent(createPost(A), { operation: 'delete' })],
  ['another collection', createCommitEvent({ $type: 'app.bsky.actor.status', embed: card })],
  [
    'a profile hidden from logged-out readers',
    createCommitEvent(createProfile({ website: A, ...createLabels('!no-unauthenticated') })),
  ],
  ['a document of an unseen publication', createCommitEvent(createDocument(AT_URI))],
  [
    'values of the wrong type',
    createCommitEvent(createPostWith({ facets: [null, { features: 7 }], embed: { external: { uri: {} } } })),
  ],
  ['null', null],
])('extracts no link from %s', (_name, event) => expect(extractUrls(event)).toEqual([]));

test("a document resolves against its publication's URL", () => {
  expect(extractUrls(createCommitEvent(createPublication()), createCommitEvent(createDocument(AT_URI)))).toEqual([
    `${A}/`,
    `${A}/essay`,
  ]);
});

test("opting out covers the publication's documents, and not another author's", () => {
  const events = [createPublication(OPT_OUT), createDocument(AT_URI), createDocument(A)].map((record) =>
    createCommitEvent(record),
  );
  expect(extractUrls(...events)).toEqual([]);
  expect(extractUrls(...events, createCommitEvent(createDocument(A), { did: 'did:plc:other' }))).toEqual([
    `${A}/essay`,
  ]);
});

test.each([
  ['porn', true],
  ['sexual', true],
  ['nudity', true],
  ['graphic-media', undefined],
])('the label %s: adult is %s', (label, isAdult) => {
  const [link] = extractEventLinks(
    createCommitEvent({ ...createPost(A), ...createLabels(label) }),
    new RecordRegistry(),
  );
  expect(link.isAdult).toBe(isAdult);
});

test('authors map deterministically onto all account buckets', () => {
  const publications = new RecordRegistry();
  const getAccountBucket = (n) =>
    extractEventLinks(createCommitEvent(createPost(A), { did: `did:plc:${n}` }), publications)[0].accountBucket;
  expect(new Set(Array.from({ length: 20_000 }, (_, n) => getAccountBucket(n)))).toEqual(
    new Set(Array(ACCOUNT_BUCKET_COUNT).keys()),
  );
  expect(getAccountBucket(7)).toBe(getAccountBucket(7));
});

/** Returns a function that processes an event as the client does, with the registry reloaded from its checkpoints. */
function createRestartingReader() {
  const checkpoints = new Map();
  const loadCheckpoints = async (prefix) =>
    new Map(
      [...checkpoints].flatMap(([key, value]) =>
        value && key.startsWith(prefix) ? [[key.slice(prefix.length), value]] : [],
      ),
    );
  return async (record, options) => {
    const event = createCommitEvent(record, options);
    if (options?.operation === 'delete') delete event.commit.record;
    expect(needsParsing(JSON.stringify(event))).toBe(true);
    const registry = await RecordRegistry.load({ loadCheckpoints });
    const links = extractEventLinks(event, registry);
    for (const [key, value] of Object.entries(registry.drainChanges() ?? {})) checkpoints.set(key, value);
    expect(JSON.stringify([...checkpoints])).not.toContain('did:');
    return links;
  };
}

test("an account's links are uncounted while either of its records opts out, also after a restart", async () => {
  const readEvent = createRestartingReader();
  const isUncounted = async (did) => (await readEvent(createPost('https://a.example/'), { did }))[0].isUncounted;
  const declaration = {
    $type: 'app.bsky.actor.contentVisibilityDeclaration',
    hideFromAlgorithmicRecommendations: true,
  };
  const profile = { $type: 'app.bsky.actor.profile' };
  const hiddenProfile = { ...profile, labels: { values: [{ val: '!no-unauthenticated' }] } };
  for (const [record, operation, expected] of [
    [declaration, 'create', true],
    [profile, 'update', true],
    [{ ...declaration, hideFromAlgorithmicRecommendations: false }, 'update', undefined],
    [hiddenProfile, 'update', true],
    [declaration, 'update', true],
    [profile, 'update', true],
    [declaration, 'delete', undefined],
  ]) {
    await readEvent(record, { rkey: 'self', operation });
    expect([await isUncounted(), await isUncounted('did:plc:other')]).toEqual([expected, undefined]);
  }
});

test('a document resolves a publication of an earlier run, until that is deleted', async () => {
  const readEvent = createRestartingReader();
  const publication = { $type: 'site.standard.publication', url: 'https://old.example' };
  const document = {
    $type: 'site.standard.document',
    site: 'at://did:plc:author/site.standard.publication/key',
    path: '/one',
  };
  await readEvent(publication);
  await readEvent({ ...publication, url: 'https://new.example' }, { operation: 'update' });
  expect(await readEvent(document)).toMatchObject([{ url: 'https://new.example/one' }]);
  await readEvent(publication, { operation: 'delete' });
  expect(await readEvent(document)).toEqual([]);
});
