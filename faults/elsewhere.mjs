// Loaded ahead of a worker, this gives it a host name of its own. The others then cannot see that it has died, and
// must wait for its lease, as they would for a worker on another machine.
import { syncBuiltinESMExports } from "node:module";
import os from "node:os";

os.hostname = () => `elsewhere-${process.pid}`;
syncBuiltinESMExports();
