import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "yaml";

export const HOOK_SECRET = `whsec_${Buffer.from("a dummy key for the faults").toString("base64")}`;

/** A server never reads half a file. */
function write(dir, file, content) {
  const [path, draft] = [join(dir, file), join(dir, ".draft")];
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(draft, typeof content === "string" ? content : stringify(content, { aliasDuplicateObjects: false }));
  renameSync(draft, path);
}

const trigger = (deed, keys) => ({ run: "clerk", context: deed, input: `"Do " + ${deed}`, ...keys });

export function writeProject(dir, { model, shop, mail }) {
  const tool = (name, approval) => ({
    name,
    input_schema: { type: "object", properties: { deed: { type: "string" } } },
    action: { type: "http", method: "POST", url: `http://${shop.host}/${name}` },
    approval,
  });
  write(dir, ".env", `HOOK_SECRET=${HOOK_SECRET}\nSMTP_URL=smtp://${mail.host}\n`);
  write(dir, "dept.yaml", {
    model: "lab/free",
    providers: { lab: { base_url: `http://${model.host}/v1`, free: true } },
    network: { allow_private: [shop.host, mail.host] },
    callers: { requests_per_minute: 1_000_000 },
    channels: { mail: { type: "email", url_env: "SMTP_URL", from: "dept@example.com", group_secs: 1 } },
    notify: [{ on: ["pending"], channel: "mail", to: "person@example.com" }],
  });
  const tools = [tool("send", "none"), tool("refund", "human")];
  write(dir, "agents/clerk.yaml", { description: "Does deeds", system_prompt: "You are clerk.", tools });
  for (const verify of ["github", "standard"]) {
    write(dir, `triggers/${verify}.yaml`, trigger("body.deed", { webhook: { verify, secret_env: "HOOK_SECRET" } }));
  }
}

/** Every occurrence is to run, also one that comes while both servers are down or the last run waits. */
export function writeSchedules(dir, schedules) {
  for (const { slug, cron } of schedules) {
    const keys = { schedule: cron, timezone: "UTC", catch_up: "all", overlap: "allow" };
    write(dir, `triggers/${slug}.yaml`, trigger(`("${slug}@" + string(int(trigger.at)))`, keys));
  }
}
