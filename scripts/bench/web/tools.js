// The tools that can be measured. Each reads links on stdin and writes the 17-column TSV to `out`.
import { fileURLToPath } from 'node:url';
import { compileTool, getProgramPath, getPythonPath, installPython } from './install.js';

const resolvePath = (path) => fileURLToPath(new URL(path, import.meta.url));
const node = process.execPath;

function definePythonTool(requirement, adapter, ...flags) {
  const packages = [requirement, 'feedparser==6.0.14'];
  // In `web`, one link per host is enough, as for the baseline. Some cases have several publishers on one host.
  const getLinkFlags = (scenario) => (scenario === 'cases' ? ['--every-link'] : []);
  return {
    install: () => installPython(packages),
    version: requirement.split('==')[1],
    command: ({ scenario, out }) => [
      getPythonPath(packages),
      '-B',
      resolvePath(`rivals/${adapter}`),
      out,
      ...getLinkFlags(scenario),
      ...flags,
    ],
  };
}

const defineFeedsearchTool = (...flags) => definePythonTool('feedsearch-crawler==2.1.7', 'run_feedsearch.py', ...flags);

const defineCompiledTool = (name, ...flags) => ({
  install: () => compileTool(name),
  command: ({ out }) => [getProgramPath(name), out, ...flags],
});

const fountain = (...flags) => ({
  isOurs: true,
  command: ({ scenario, out, dir, jetstream }) => [
    ...[node, resolvePath('../../../dist/cli.js'), 'crawl', out, '--state-dir', dir, '--allow-private', ...flags],
    ...(scenario === 'firehose' ? ['--jetstream', jetstream] : []),
  ],
});

export const TOOLS = {
  fountain: fountain(),
  'fountain-quick': { ...fountain('--quick'), skipsHidden: true },
  colly: defineCompiledTool('colly', '--tokenizer'),
  'colly-dom': defineCompiledTool('colly'),
  rust: defineCompiledTool('rust'),
  baseline: { command: ({ out }) => [node, resolvePath('baseline.js'), out] },
  scrapy: definePythonTool('Scrapy==2.20.0', 'run_scrapy.py'),
  feedsearch: defineFeedsearchTool(),
  'feedsearch-guessing': defineFeedsearchTool('--try-urls'),
  trafilatura: definePythonTool('trafilatura==2.4.0', 'run_trafilatura.py'),
};
