import { existsSync, mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";

export const DESKTOP = { width: 1360, height: 820 };
export const PHONE = { width: 390, height: 800 };

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
/** The browser can resolve no name, so it reaches nothing but the test's own servers. */
const ARGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];

function findChromium() {
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  const found = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!found)
    throw new Error("No Chromium is on PATH. Install it (apt install chromium), or set CHROMIUM to its path.");
  return found;
}

/** The test files of one process share it, and it ends with that process. */
let launched: ReturnType<typeof chromium.launch> | undefined;

/**
 * A new browser profile at `path`, signed in with `token`: the admin's by default, and none for null.
 * The test fails on an uncaught error, a breach of the content security policy, an alert or a request to another host.
 */
export async function openPage(server, path = "/", { token = server.adminToken, viewport = DESKTOP, ...options } = {}) {
  launched ??= chromium.launch({ executablePath: findChromium(), args: ARGS });
  const context = await (await launched).newContext({ viewport, reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(`${dialog.type()}: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  if (token) await context.request.get(`${server.url}/?token=${token}`);
  await page.goto(server.url + path);
  return page;
}

/** Presses a button of a pending's card, and again if the card moved just then and ignored it. */
export async function decide(card, name) {
  const pressed = async () => {
    const button = card.getByRole("button", { name, exact: true });
    if ((await button.count()) > 0) await button.click({ timeout: 3000 }).catch(() => {});
    return card.locator(".undecided").count();
  };
  await card.getByRole("button", { name, exact: true }).waitFor();
  await expect.poll(pressed, { timeout: 30_000, interval: 300 }).toBe(0);
}

async function findViolations(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  // Every rule still runs, but the elements that pass are neither described nor sent back.
  const violations = await page.evaluate(
    async () => (await window.axe.run({ resultTypes: ["violations"] })).violations,
  );
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 200)}`));
}

/**
 * The view as it stands has nothing that axe reports and is no wider than the window: in light at a desktop's width, and
 * in dark at a phone's. With SHOTS set to a folder, it leaves pictures there, in both themes at both widths.
 */
export async function expectSound(page, name) {
  const { SHOTS } = process.env;
  const before = page.viewportSize();
  const looks = [
    ["desktop", DESKTOP, "light"],
    ["phone", PHONE, "dark"],
  ];
  if (SHOTS) looks.push(["desktop", DESKTOP, "dark"], ["phone", PHONE, "light"]);
  for (const [size, viewport, colorScheme] of looks) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    // A view whose code is still loading has no heading yet.
    const patience = { message: `${name}, ${size}, ${colorScheme}`, timeout: 120_000, interval: 500 };
    await expect.poll(() => findViolations(page), patience).toEqual([]);
    const overflow = () => page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth);
    await expect.poll(overflow, { message: `${name} is too wide for a ${size}`, timeout: 10_000 }).toBe(0);
    if (!SHOTS) continue;
    mkdirSync(SHOTS, { recursive: true });
    await page.screenshot({ path: join(SHOTS, `${name}-${size}-${colorScheme}.png`) });
  }
  await page.setViewportSize(before);
  await page.emulateMedia({ colorScheme: "light" });
}
