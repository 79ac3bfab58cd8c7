import { expect, onTestFinished, test, vi } from 'vitest';
import { sleep } from '../../src/common/time.js';

test('sleep emits no warning for a deadline that has passed', async () => {
  const emitWarning = vi.spyOn(process, 'emitWarning');
  onTestFinished(() => emitWarning.mockRestore());
  await sleep(-5);
  expect(emitWarning).not.toHaveBeenCalled();
});
