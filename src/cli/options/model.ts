import type { Command } from 'commander';
import type { DownloadOptions } from '../../search/embedding/model-cache.js';
import { formatProgressBar } from '../reporters/progress-bar.js';
import { formatCount, StatusLine } from '../reporters/terminal.js';

export function addModelFlag(command: Command): Command {
  return command.option(
    '--model <name|directory|none>',
    'the embedding model for related results and similar feeds; the store remembers it',
  );
}

export function createDownloadReporter(isQuiet?: boolean): NonNullable<DownloadOptions['onDownloadProgress']> {
  const status = new StatusLine(isQuiet);
  return (doneBytes, totalBytes) => {
    const size = `${formatCount(totalBytes / 1e6)} MB`;
    if (doneBytes < totalBytes)
      status.show(`Downloading the model: ${formatProgressBar(doneBytes / totalBytes)} of ${size}`);
    else status.end(`Downloaded the model (${size})`);
  };
}
