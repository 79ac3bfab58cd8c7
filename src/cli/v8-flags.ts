/** V8's defaults spend CPU and memory on short GC pauses and peak speed, which Fountain does not need. */
const V8_FLAGS = [
  '--no-parallel-scavenge',
  // A batch survives a scavenge or two, after which V8 would allocate all such objects in the old generation.
  '--no-allocation-site-pretenuring',
];
/** By default the heap grows to four times the live size. */
const SMALL_HEAP_FLAG = '--heap-growing-percent=50';
/** In code that mostly connects native calls, inlining costs more compile time than it saves. */
const NO_INLINING_FLAG = '--no-turbo-inlining';
const FETCHING_COMMANDS = new Set([
  'crawl',
  'find',
  'refresh',
  'add',
  'process',
  'alerts',
  'merge',
  'repair',
  'run',
  'worker',
]);

/** V8 doubles a semi-space up to 32 MiB. The last step takes 32 MiB for the two, and saves only 1% of the CPU time. */
const SEMI_SPACE = { minFinalBytes: 12 * 2 ** 20, checkIntervalMs: 200 };

/** `--max-semi-space-size` is read only before the process starts, but the growth factor at each step. */
function limitSemiSpace(v8: typeof import('node:v8')): void {
  // The growth factor applies to every thread, so those that start later must start at their final size.
  v8.setFlagsFromString('--min-semi-space-size=8');
  let growthFactor = 2;
  const updateGrowthFactor = () => {
    const space = v8.getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    const isFinal = space && space.space_used_size + space.space_available_size >= SEMI_SPACE.minFinalBytes;
    const nextFactor = isFinal ? 1 : 2;
    if (nextFactor === growthFactor) return;
    growthFactor = nextFactor;
    v8.setFlagsFromString(`--semi-space-growth-factor=${growthFactor}`);
  };
  setInterval(updateGrowthFactor, SEMI_SPACE.checkIntervalMs).unref();
}

/** Only the CLI calls this: a library must not change the V8 flags of its host process. */
export async function applyV8Flags(command: string, options: { fetch?: boolean }): Promise<void> {
  const v8 = await import('node:v8');
  const flags = [...V8_FLAGS];
  // Nearly all objects that these allocate stay live, so more frequent collection would free nothing.
  if (command !== 'merge' && command !== 'search') {
    flags.push(SMALL_HEAP_FLAG);
    limitSemiSpace(v8);
  }
  // With `--no-fetch`, the time goes to scanning archived pages, which gains from inlining.
  if (FETCHING_COMMANDS.has(command) && options.fetch !== false) flags.push(NO_INLINING_FLAG);
  v8.setFlagsFromString(flags.join(' '));
}
