import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { notifying, openOperator, startMailServer } from "../notify/rig.ts";
import { makeFolder } from "../rig/project.ts";
import { certificate } from "./tls-rig.ts";

test.each([
  ["smtps://%s", true],
  ["smtp://%s?requireTLS=true", false],
])("mail to %s goes only to a server with a trusted certificate for its name", async (form, secure) => {
  const send = async ({ cert, key }, isTrusted) => {
    const mail = await startMailServer({
      secure,
      disabledCommands: [],
      cert: readFileSync(cert),
      key: readFileSync(key),
    });
    const env = { SMTP_URL: form.replace("%s", mail.host), ...(isTrusted && { NODE_EXTRA_CA_CERTS: cert }) };
    const operator = await openOperator({ dir: makeFolder({ "dept.yaml": notifying() }) }, env);
    const [{ error }] = await operator.notifications.test();
    return { error, messages: mail.messages };
  };
  const refused = { error: expect.stringContaining("certificate"), messages: [] };
  expect(await send(certificate(), true)).toMatchObject({ error: null, messages: [{ isSecure: true }] });
  expect(await send(certificate(), false)).toEqual(refused);
  expect(await send(certificate("DNS:other.test"), true)).toEqual(refused);
});
