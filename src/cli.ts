#!/usr/bin/env node
import { enableCompileCache } from 'node:module';
import { join } from 'node:path';
import { getUserTempDirectory } from './common/user-directory.js';

// Node's default directory could have been created by another user, whose cached code would then run.
const tempDirectory = getUserTempDirectory();
if (tempDirectory) enableCompileCache(join(tempDirectory, 'compile-cache'));
await (await import('./cli/main.js')).main(process.argv);
