/** One sample. Samples that share a name differ in their labels. */
export type Metric = {
  name: string;
  help: string;
  type: 'counter' | 'gauge';
  value: number;
  labels?: Record<string, string>;
};

/**
 * Returns a `fountain_` sample, or none if `value` is undefined. By Prometheus convention, a `_total` name is a
 * counter.
 */
export function createMetric(
  name: string,
  help: string,
  value: number | undefined,
  labels?: Metric['labels'],
): Metric[] {
  const type = name.endsWith('_total') ? 'counter' : 'gauge';
  return value === undefined ? [] : [{ name: `fountain_${name}`, help, type, value, labels }];
}

function getProcessMetrics(): Metric[] {
  const { user, system } = process.cpuUsage();
  return [
    { name: 'process_cpu_seconds_total', help: 'CPU time used.', type: 'counter', value: (user + system) / 1e6 },
    { name: 'process_resident_memory_bytes', help: 'Memory in use.', type: 'gauge', value: process.memoryUsage.rss() },
    {
      name: 'process_start_time_seconds',
      help: 'When the process started.',
      type: 'gauge',
      value: Math.round(performance.timeOrigin / 1000),
    },
  ];
}

const quoteLabelValue = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/**
 * Formats `metrics` and the process metrics in the Prometheus text format. Unless `showsOutputs` is set, outputs
 * are numbered, not named.
 */
export function createMetricsResponse(metrics: readonly Metric[], { showsOutputs = false } = {}): Response {
  const outputs = [...new Set(metrics.flatMap(({ labels }) => labels?.output ?? []))];
  const formatSample = ({ name, labels = {}, value }: Metric) => {
    const visibleLabels =
      !showsOutputs && 'output' in labels ? { ...labels, output: `${outputs.indexOf(labels.output) + 1}` } : labels;
    const pairs = Object.entries(visibleLabels).map(([label, text]) => `${label}=${quoteLabelValue(text)}`);
    return `${name}${pairs.length > 0 ? `{${pairs.join()}}` : ''} ${value}\n`;
  };
  let text = '';
  const allMetrics = [...metrics, ...getProcessMetrics()];
  for (const [name, { help, type }] of new Map(allMetrics.map((sample) => [sample.name, sample]))) {
    const lines = allMetrics
      .filter((sample) => sample.name === name && Number.isFinite(sample.value))
      .map(formatSample);
    text += `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join('')}`;
  }
  return new Response(text, { headers: { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' } });
}
