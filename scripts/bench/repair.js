// Times `fountain repair` on feeds of distinct hosts in the test web. A tenth of the URLs is dead, and a tenth has moved.
// Usage: node scripts/bench/repair.js [--feeds 2000] [--corpus DIR]
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { startProcess } from './web/measure.js';
import { serveWeb } from './web/network.js';
import { buildSites } from './web/sites/build-sites.js';

const resolvePath = (path) => fileURLToPath(new URL(path, import.meta.url));
const workDirectory = process.env.TESTWEB_WORK;
if (!workDirectory) process.exit(spawnSync(resolvePath('web/isolate'), process.argv, { stdio: 'inherit' }).status ?? 1);

const { values } = parseArgs({ options: { feeds: { type: 'string', default: '2000' }, corpus: { type: 'string' } } });
const web = buildSites({ sites: Math.ceil(values.feeds * 2.2), seed: 1, corpus: values.corpus });
const hosts = new Set(web.hosts);
const feedsByHost = Map.groupBy(web.expected.declared, (feed) => feed.split('/')[0]);
const feeds = [...feedsByHost].slice(0, values.feeds).map(([host, [feed]], index) => ({
  // A site with a www. host redirects to it.
  listedUrl: index % 10 === 0 ? `https://${host}/rss2.xml` : `https://${feed}`,
  expectedUrl: `https://${hosts.has(`www.${host}`) ? 'www.' : ''}${feed}`,
}));
const [input, out] = ['in.opml', 'out.opml'].map((name) => join(workDirectory, name));
const outlines = feeds.map(({ listedUrl }) => `<outline xmlUrl="${listedUrl}"/>\n`);
writeFileSync(input, `<opml><body>\n${outlines.join('')}</body></opml>`);

const traffic = await serveWeb(web, workDirectory);
const command = [process.execPath, resolvePath('../../dist/cli.js'), 'repair', input, '--out', out, '--allow-private'];
const run = await startProcess(command, { ca: join(workDirectory, 'ca.pem'), limitSeconds: 300 }).done;
console.log(run.stderr.trim().split('\n').at(-1));
const repairedUrls = new Set(readFileSync(out, 'utf8').match(/https:[^"]+/g));
const missedFeeds = feeds.filter(({ expectedUrl }) => !repairedUrls.has(expectedUrl));
for (const { expectedUrl } of missedFeeds) console.log(`not found: ${expectedUrl}`);
console.log(
  `${feeds.length - missedFeeds.length} of ${feeds.length} URLs correct; ${traffic.requests} requests, ${traffic.hurried} too fast; ` +
    `${run.wall.toFixed(1)} s wall, ${run.cpu.toFixed(1)} s CPU, ${run.mib.toFixed(0)} MiB`,
);
process.exit(run.exit === 0 ? 0 : 1);
