import { expect, test, vi } from "vitest";
import { findAddressRefusal } from "../../src/base/hosts.ts";
import { listen, sendJson } from "../rig/server.ts";
import { send } from "../tools/egress.ts";

vi.mock("../../src/base/hosts.ts", { spy: true });

test("a name that proves private only after DNS is refused before any request, unless it is allowed", async () => {
  const server = await listen((_request, response) => sendJson(response, {}));
  const host = server.host.replace("127.0.0.1", "localhost");
  // As if nothing could be told from the name.
  vi.mocked(findAddressRefusal).mockReturnValueOnce(undefined);

  const refused = await send(`http://${host}/`, []);
  expect(refused).toMatchObject({ answered: false, sent: false, refused: true });
  expect(refused.error).toMatch(/localhost resolves to a private address.*allow_private/);
  expect(server.requests).toEqual([]);
  expect(await send(`http://${host}/`, [host])).toMatchObject({ answered: true, status: 200 });
});
