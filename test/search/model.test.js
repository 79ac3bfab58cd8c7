import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createCatalog, createEntry } from '../catalog/helpers.js';
import { createTempDirectory, runFountain, startFountain } from '../support/command.js';
import { MODEL_DIRECTORY } from '../support/model.js';

/** Starts a mock of the Hugging Face Hub that serves the real model under every name but `no/model`. */
async function setUpHub({ isCorrupt = false } = {}) {
  const paths = [];
  const server = createServer(({ method, url }, response) => {
    paths.push(url);
    if (url.startsWith('/no/model/')) return response.writeHead(401).end();
    const bytes = readFileSync(join(MODEL_DIRECTORY, basename(url)));
    if (url.startsWith('/cdn/')) return response.end(isCorrupt ? bytes.fill(0, 100, 200) : bytes);
    const hash = url.endsWith('.json') ? createHash('sha1').update(`blob ${bytes.length}\0`) : createHash('sha256');
    response.writeHead(302, {
      location: `/cdn/${basename(url)}`,
      // A mirror may list the hash only in response to HEAD.
      ...(method === 'HEAD' && { 'x-linked-etag': `"${hash.update(bytes).digest('hex')}"` }),
    });
    response.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const env = {
    HF_HUB_OFFLINE: '',
    HF_ENDPOINT: `http://127.0.0.1:${server.address().port}`,
    MODEL_CACHE_DIR: createTempDirectory(),
  };
  const catalog = await createCatalog();
  await catalog.save(createEntry('a', { title: 'Football league' }));
  const runSearch = (...args) => runFountain(['search', ...args, ...catalog.flags], { env });
  return { server, paths, env, catalog, runSearch };
}

test('a named model is downloaded once and remembered, and an unknown one is an error', async () => {
  const { paths, runSearch } = await setUpHub();
  expect((await runSearch('soccer', '--exact')).stdout).toBe('');
  expect(paths).toEqual([]);
  expect((await runSearch('soccer', '--model', 'some/model')).stderr).toContain('Downloaded the model (30 MB)');
  expect(await runSearch('soccer', '--model', 'no/model')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('HTTP 401'),
  });
  paths.length = 0;
  const { stdout, stderr } = await runSearch('fotoball');
  expect([stdout, stderr]).toEqual([
    expect.stringContaining('Football league'),
    expect.stringContaining('results for "football"'),
  ]);
  expect(paths).toEqual([]);
});

test('with a corrupt download or no network, search works by words alone', async () => {
  const { server, env, runSearch } = await setUpHub({ isCorrupt: true });
  expect((await runSearch('football')).stderr).toMatch(/words alone.*has the hash/);
  expect(existsSync(join(env.MODEL_CACHE_DIR, 'minishlab/potion-base-8M/tokenizer.json'))).toBe(false);
  server.close();
  expect(await runSearch('football')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Football league'),
    stderr: expect.stringMatching(/^fountain: searching by words alone.*\n1 found\n$/),
  });
});

test('the server downloads the default model and embeds in the background', async () => {
  const { env, catalog } = await setUpHub();
  const run = startFountain(['serve', '--port', '0', ...catalog.flags], { env });
  await expect.poll(() => run.stderr, { timeout: 20_000 }).toContain('Serving');
  const url = new URL('/api/feeds?search=soccer&related=true', /http:\S+/.exec(run.stderr)[0]);
  await expect
    .poll(async () => (await fetch(url)).json(), { timeout: 30_000, interval: 500 })
    .toMatchObject({ searchMode: 'meaning', total: 1 });
});
