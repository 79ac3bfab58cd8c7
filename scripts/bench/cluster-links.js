// Measures the cost of passing a link through Kafka into Postgres. The sites are synthetic, and none is fetched.
//   node scripts/bench/cluster-links.js [LINKS] [LINKS PER SITE]
import { readdirSync, statSync } from 'node:fs';
import { runConsumerGroup } from '../../dist/cluster/consumer-group.js';
import { LinkConsumer } from '../../dist/cluster/link-consumer.js';
import { publishLinks } from '../../dist/cluster/link-producer.js';
import { Crawler } from '../../dist/crawl/crawler.js';
import { resolveKafkaUrlSettings } from '../../dist/sinks/kafka/settings.js';
import { splitIntoBatches } from '../../dist/store/batches.js';
import { withStore } from '../../dist/store/store.js';
import { createSeededRandom, getWordByRank, sampleZipf } from './catalog-data.js';
import { getCpuSeconds, PrivateServers } from './support/cluster.js';

const [linkCount = 500_000, linksPerSite = 10] = process.argv.slice(2).map(Number);
const random = createSeededRandom(1);
const links = Array.from({ length: linkCount }, (_, index) => {
  const slug = Array.from({ length: 4 }, () => getWordByRank(sampleZipf(random))).join('-');
  return `https://${getWordByRank(Math.floor((random() * linkCount) / linksPerSite))}.example/2026/${slug}-${index}/`;
});
const servers = new PrivateServers();

async function measureCpu(name, action) {
  const sampleCpuSeconds = () => ({ fountain: getCpuSeconds('self'), ...servers.getCpuSeconds() });
  const before = sampleCpuSeconds();
  await action();
  const costs = Object.entries(sampleCpuSeconds()).map(
    ([component, cpu]) => `${component} ${(((cpu - before[component]) / linkCount) * 1e6).toFixed(1)}`,
  );
  console.log(`${name}, CPU µs per link: ${costs.join(', ')}`);
}

/** Runs a worker's link consumer, without fetching. */
function storeLinks(store) {
  const settings = resolveKafkaUrlSettings(servers.queue, {});
  const destination = { queue: 'cluster', outputs: [], filters: {} };
  const crawler = new Crawler({ store, destination, onProblem() {}, onCommitted() {} });
  const controller = new AbortController();
  let storedCount = 0;
  const saveLinks = async (batch, source) => {
    await crawler.submit(batch, source);
    storedCount += batch.length;
    if (storedCount >= linkCount) controller.abort();
  };
  const runAssignment = (assignment) => new LinkConsumer({ settings, assignment, saveLinks }).run(assignment.signal);
  return runConsumerGroup(
    { settings, storeId: 'bench', sessionTimeoutMs: 15_000, runAssignment, onNotice: console.error },
    controller.signal,
  );
}

try {
  await servers.start();
  await measureCpu('publishing', () => publishLinks({ queue: servers.queue, links: splitIntoBatches(links, 1000) }));
  await measureCpu('storing', () => withStore({ store: servers.store }, storeLinks));
  const dataDirectory = `${servers.directory}/kafka/data`;
  const segmentFiles = readdirSync(dataDirectory, { recursive: true }).filter((name) => /^links-.*\.log$/.test(name));
  const kafkaBytes = segmentFiles.reduce((sum, name) => sum + statSync(`${dataDirectory}/${name}`).size, 0);
  const [{ bytes }] = await servers.query("select pg_total_relation_size('tasks') bytes");
  const taskCount = await servers.countRows('tasks');
  console.log(`mean link length: ${Math.round(links.join('').length / linkCount)} characters`);
  console.log(`Kafka: ${Math.round(kafkaBytes / linkCount)} bytes per link`);
  console.log(
    `Postgres: ${Math.round(bytes / linkCount)} bytes per link, in ${taskCount} tasks of ${Math.round(bytes / taskCount)} bytes`,
  );
} finally {
  servers.remove();
}
