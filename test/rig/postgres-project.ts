import { openStore } from "../../src/store/open.ts";
import { newDatabase, startCluster } from "../full/postgres/cluster.mjs";

// Each test makes a database and many connections. These settings make both cheap.
const SETTINGS = ["autovacuum=off", "full_page_writes=off", "wal_level=minimal", "max_wal_senders=0"];

/** As a project's global set-up, it puts every test of that project on PostgreSQL. */
export default async function setUp({ provide }) {
  const { url, stop } = await startCluster({ auth: "md5", settings: SETTINGS, parent: process.env.DEPT_TEST_RAM });
  const template = await newDatabase(url);
  await (await openStore(".", template)).close();
  provide("postgres", { url, template });
  return stop;
}
