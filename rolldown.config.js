// Bundles the public types into dist/index.d.ts. Per-module declarations would import internal modules, and through
// those the types of Kysely, undici and the Kafka client.
import { dts } from 'rolldown-plugin-dts';

export default {
  input: './src/index.ts',
  external: /^[^./]/,
  plugins: [dts({ dtsOnly: true })],
  checks: { bundlerTimings: false },
  output: { dir: 'dist' },
};
