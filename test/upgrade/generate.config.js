export default { test: { include: ['test/upgrade/generate.js'], testTimeout: 180_000 } };
