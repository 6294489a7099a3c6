// Takes the README's pictures from `npm start -- --web`, on scripted replies. Build first, and set CHROMIUM if it is elsewhere.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const DESKTOP = { width: 1360, height: 820 };
const REQUEST = "The teapot in order 1042 arrived broken, and I would like a refund for it. And where is order 1043?";
const SCHEDULE = {
  run: "shipping",
  schedule: "0 8 * * MON",
  timezone: "Europe/Berlin",
  prompt: "Which parcels are late?",
};
const PHONE = { width: 390, height: 820 };

async function readLink({ stdout }) {
  for await (const line of createInterface(stdout)) {
    const link = /http\S+token=\S+/.exec(line);
    if (link) return new URL(link[0]);
  }
  throw new Error("The example did not start.");
}

const home = mkdtempSync(join(tmpdir(), "dept-pictures-"));
mkdirSync(join(home, "web/triggers"), { recursive: true });
writeFileSync(join(home, "web/triggers/late-parcels.json"), JSON.stringify(SCHEDULE));
const args = ["examples/support/start.mjs", "--web", "--port", "0", "--model", "scripted/demo"];
const example = spawn(process.execPath, args, {
  env: { DEPT_EXAMPLE_DIR: home },
  stdio: ["ignore", "pipe", "inherit"],
});
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
try {
  const link = await readLink(example);
  example.stdout.resume();
  const page = await browser.newPage({ reducedMotion: "reduce" });
  await page.goto(link.href);
  const headers = { authorization: `Bearer ${link.searchParams.get("token")}` };
  const data = { name: "support", input: REQUEST, vars: { customer_id: "c_17" } };
  await page.request.post(new URL("/api/v1/runs?wait=true", link).href, { headers, data, failOnStatusCode: true });

  async function take(name, path, selector, viewport = DESKTOP) {
    await page.setViewportSize(viewport);
    await page.goto(new URL(path, link).href);
    await page.locator(selector).first().waitFor();
    await page.waitForTimeout(1500);
    await page.screenshot({ path: `docs/images/${name}.png` });
  }

  await take("inbox", "/inbox", ".pending", PHONE);
  await take("run", await page.getByRole("link", { name: "Open the run" }).getAttribute("href"), ".box");
  await take("home", "/", "text=Waiting for", { ...DESKTOP, height: 560 });
  await take("builder", "/departments/support", ".box");
} finally {
  await browser.close();
  example.kill();
  await once(example, "close");
  rmSync(home, { recursive: true });
}
