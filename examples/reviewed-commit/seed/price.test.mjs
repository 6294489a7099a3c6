import assert from "node:assert/strict";
import test from "node:test";
import { total } from "./price.mjs";

test("adds prices up", () => assert.equal(total([250, 750]), 1000));
