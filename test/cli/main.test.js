import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Command, Option } from 'commander';
import { expect, test } from 'vitest';
import { parsePositiveInteger } from '../../src/cli/options/common.js';
import { applyEnvironment } from '../../src/cli/options/environment.js';
import { redactArguments } from '../../src/cli/process-title.js';
import { CLI, createTempDirectory, runFountain, startFountain } from '../support/command.js';
import { startHttpServer, waitUntil } from '../support/http.js';
import { startTcpProxy } from '../support/tcp-proxy.js';

function parseFlags(name, args, environment) {
  const command = new Command(name)
    .option('--max-feeds <n>', '', parsePositiveInteger, 7)
    .option('--live')
    .option('--no-adult')
    .option('--user-agent <text>')
    .option('--postgres <url>')
    .option('--jetstream <url>', '', (url, urls = []) => [...urls, url])
    .option('--json')
    .addOption(new Option('--opml').conflicts('json'));
  applyEnvironment(command.parse(args, { from: 'user' }), environment);
  return command.opts();
}

test.for([
  ['a value is parsed like the flag', [], { FOUNTAIN_MAX_FEEDS: '3' }, { maxFeeds: 3 }],
  ['the flag takes precedence', ['--max-feeds', '5'], { FOUNTAIN_MAX_FEEDS: '3' }, { maxFeeds: 5 }],
  [
    'the command-scoped variable takes precedence',
    [],
    { FOUNTAIN_MAX_FEEDS: '3', FOUNTAIN_CRAWL_MAX_FEEDS: '4' },
    { maxFeeds: 4 },
  ],
  [
    'true values enable boolean flags',
    [],
    { FOUNTAIN_LIVE: 'True', FOUNTAIN_NO_ADULT: '1' },
    { live: true, adult: false },
  ],
  ['false values leave boolean flags unset', [], { FOUNTAIN_LIVE: 'false', FOUNTAIN_NO_ADULT: '0' }, {}],
  ['an empty variable is unset', [], { FOUNTAIN_LIVE: '', FOUNTAIN_MAX_FEEDS: '' }, {}],
  [
    'commas separate the values of a repeatable flag',
    [],
    { FOUNTAIN_JETSTREAM: 'ws://a, ws://b' },
    { jetstream: ['ws://a', 'ws://b'] },
  ],
  ['commas do not split other values', [], { FOUNTAIN_USER_AGENT: 'Bot (a, b)' }, { userAgent: 'Bot (a, b)' }],
  [
    'a repeatable flag replaces the variable',
    ['--jetstream', 'c'],
    { FOUNTAIN_JETSTREAM: 'a,b' },
    { jetstream: ['c'] },
  ],
  ['a flag overrides a conflicting variable', ['--opml'], { FOUNTAIN_JSON: '1' }, { opml: true }],
])('variables: %s', ([, args, environment, expected]) => {
  expect(parseFlags('crawl', args, environment)).toEqual({ maxFeeds: 7, adult: true, ...expected });
});

test('FOUNTAIN_POSTGRES does not set the target of an export', () => {
  expect(parseFlags('export', [], { FOUNTAIN_POSTGRES: 'a' }).postgres).toBeUndefined();
  expect(parseFlags('export', [], { FOUNTAIN_EXPORT_POSTGRES: 'b' }).postgres).toBe('b');
});

test('the CLI reads environment variables, and names an invalid one', async () => {
  const directory = createTempDirectory();
  const env = { FOUNTAIN_STATE_DIR: directory, FOUNTAIN_QUIET: 'yes' };
  expect(await runFountain(['crawl'], { env })).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining('0 feeds'),
  });
  expect(readdirSync(directory)).toContain('fountain.db');
  const invalid = await runFountain(['crawl'], { env: { ...env, FOUNTAIN_LIVE: 'maybe' } });
  expect(invalid).toMatchObject({ code: 2, stderr: expect.stringContaining('FOUNTAIN_LIVE is invalid') });
  const required = await runFountain(['merge', join(directory, 'none.opml')], { env: { FOUNTAIN_OUT: directory } });
  expect(required).toMatchObject({ code: 1, stderr: expect.stringContaining('none.opml') });
});

test.for([
  ['--store postgres://me:s3cr@t/x@db/feeds', '--store postgres://***@db/feeds'],
  ['--postgres=postgres://db/feeds?password=s3@cret', '--postgres=postgres://db/feeds?***'],
  ['--queue kafka://me:s3cret@a:1,b:2/links', '--queue kafka://***@a:1,b:2/links'],
  ['--sasl-password s3cret --sasl-password=s3cret', '--sasl-password *** --sasl-password=***'],
  ['-c Endpoint=sb://hub/;Key=s3cret -cEndpoint=s3cret', '-c *** -c***'],
  ['--connection-string=Endpoint=sb://hub/;Key=s3cret', '--connection-string=***'],
  ['--webhook=https://s3cret.hooks.example/ https://a.example/s3cret.xml', '--webhook=*** https://a.example/***'],
  [
    'crawl feeds.tsv --concurrency 5 --store postgres://db/feeds',
    'crawl feeds.tsv --concurrency 5 --store postgres://db/feeds',
  ],
])('%s is redacted to %s', ([commandLine, expected]) => {
  expect(redactArguments(commandLine.split(' ')).join(' ')).toBe(expected);
});

test.runIf(process.platform === 'linux')(
  'a password is redacted from the process title',
  async ({ onTestFinished }) => {
    const unavailableServer = await startTcpProxy();
    unavailableServer.disconnect();
    onTestFinished(unavailableServer.close);
    const args = [
      'crawl',
      '--state-dir',
      createTempDirectory(),
      '--jetstream',
      `ws://me:s3cret@127.0.0.1:${unavailableServer.port}/`,
    ];
    const { child } = startFountain(args);
    const readProcessTitle = () => readFileSync(`/proc/${child.pid}/cmdline`, 'utf8');
    await waitUntil(() => expect(readProcessTitle()).toMatch(/^fountain crawl /));
    expect(readProcessTitle()).not.toContain('s3cret');
  },
);

test('a crawl starts under a limit of 256 open files', async () => {
  const command = [process.execPath, CLI, 'crawl', '--state-dir', createTempDirectory()];
  const { stderr } = await promisify(execFile)('/bin/sh', [
    '-c',
    'ulimit -n 256; exec "$@" </dev/null',
    'sh',
    ...command,
  ]);
  expect(stderr).toContain('0 feeds from 0 links');
});

test('search ends without an error if its reader has closed the pipe', async () => {
  const flags = ['--state-dir', createTempDirectory()];
  const row = {
    rss_href: 'http://a.example/feed',
    title: 'Bread',
    entry_count: 1,
    status_code: 200,
    fetched: new Date(),
  };
  await runFountain(['import', '-', ...flags], { input: JSON.stringify(row) });
  expect((await runFountain(['search', 'bread', ...flags])).stdout).toContain(row.rss_href);
  const run = startFountain(['search', 'bread', '--exact', '--quiet', ...flags]);
  run.child.stdout.destroy();
  expect(await run.done).toMatchObject({ code: 0, stderr: '' });
});

test('the --allow-private hint is printed once', async () => {
  const site = await startHttpServer((_, response) => response.end());
  const { stderr } = await runFountain(['add', site.url('127.0.0.1'), '--state-dir', createTempDirectory()]);
  expect(stderr.match(/--allow-private/g)).toHaveLength(1);
});
