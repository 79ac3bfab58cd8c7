// The worker process of request-cost.test.js.
import { initializeWorker, serveRpcMethods } from '../../dist/common/worker-rpc.js';
import { sql } from '../../dist/store/kysely.js';
import { openStore } from '../../dist/store/store.js';

const store = await openStore(initializeWorker());
const ENDLESS_QUERY = sql`with recursive endless(n) as (select 1 union all select n from endless) select count(*) from endless`;

serveRpcMethods(
  {
    getProcessId: async () => process.pid,
    runEndlessQuery: () => ENDLESS_QUERY.execute(store.db),
  },
  () => store.close(),
);
