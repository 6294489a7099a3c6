import { expect, test } from "vitest";
import { setArguments } from "../../src/cli/set-arguments.ts";
import { inTerminal, KEY } from "../cli/terminal.ts";
import { FINANCE, refund, retell, setUpBilling } from "./rig.ts";

const { down, enter } = KEY;
const refunds = (...amounts) => ({ replies: [{ calls: amounts.map((amount) => refund(amount)) }, retell] });

test("several are approved by the starts of their ids, one is changed, and `dept show` says who decided", async () => {
  const rig = await setUpBilling(FINANCE, refunds(1, 2, 3));
  const { dept, result } = await rig.run();
  await dept.close();
  const [first, second, third] = result.pending.map(({ id }) => id);
  const ambiguous = await rig.cli("approve", first, "p_");
  expect([ambiguous.code, rig.sent()]).toEqual([2, []]);
  for (const id of [first, second, third]) expect(ambiguous.stderr).toContain(id);

  expect((await rig.cli("approve", first.slice(0, 10), second.slice(2, 10))).code).toBe(0);
  expect(
    (await rig.cli("approve", third, "--set", "amount=20", "--set", "to.zip=01067", "--set", "to.floor=3")).code,
  ).toBe(0);
  expect(rig.sent().at(-1)).toEqual({ order: "7", amount: 20, to: { zip: "01067", floor: 3 } });
  expect(rig.sent()).toHaveLength(3);
  const { stdout } = await rig.cli("show", result.run_id.slice(0, 8));
  expect(stdout).toMatch(
    /\(refund\): approved by operator.*, via cli, at \d{4}.*\n +Asked: .*"amount":3.*\n +Approved: .*"amount":20/,
  );
  expect((await rig.cli("check", "billing")).stdout).toContain(
    "decided by finance [maria, noor], but not in a run that they started",
  );
});

test("at the prompt, a refused change is asked about again, and the rest are shown and approved together", async () => {
  const rig = await setUpBilling(FINANCE, refunds(1, 2, 3));
  const terminal = inTerminal(rig.dir, ["run", "billing", "Go"]);
  const asks = (times, text) => terminal.sees(new RegExp(`(${text}[^]*){${times}}`));
  for (const [index, amount] of [5000, 20].entries()) {
    await asks(index + 1, "Make this call");
    terminal.type(down, down, down, enter);
    await asks(index + 1, "What changes");
    terminal.type(`amount=${amount}`, enter);
    await asks(index + 1, "Make the changed call");
    terminal.type(down, enter);
  }
  await asks(3, "Make this call");
  terminal.type(down, down, down, down, enter);
  await terminal.sees(/"amount":2\}.*"amount":3\}.*Make all 2 of these/s);
  terminal.type(down, enter);

  expect(await terminal.done).toBe(0);
  expect(terminal.screen()).toContain("amount must be <= 1000");
  expect(
    rig
      .sent()
      .map(({ amount }) => amount)
      .sort(),
  ).toEqual([2, 20, 3]);
});

test("a path leads into objects and lists, and changes nothing beside it", () => {
  const args = { "a.b": "x", items: [{ count: 1, name: "pen" }], paid: false };
  expect(setArguments(args, ["a.b=c=d", "items[0].count=2", "items.1.name=ink", "paid=true", "__proto__.x=1"])).toEqual(
    {
      "a.b": "c=d",
      items: [{ count: 2, name: "pen" }, { name: "ink" }],
      paid: true,
      ["__proto__"]: { x: "1" },
    },
  );
  expect(() => setArguments(args, ["items.5.count=2"])).toThrow("from 0 to 1");
  expect(() => setArguments(args, ["paid.now=2"])).toThrow("has no parts");
  expect(() => setArguments(args, ["amount"])).toThrow("name=value");
});
