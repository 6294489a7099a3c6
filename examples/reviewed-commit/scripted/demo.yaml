# yaml-language-server: $schema=../../../schemas/script.json
# Replies written in advance, for --model scripted/demo.
requests: [take a percentage off]
replies:
  researcher:
    - calls: [{tool: read_file, arguments: {path: price.mjs}}]
    - The change belongs in total(), in price.mjs. Prices are whole cents, and must stay so.
  builder:
    - - when: <previous_round>
        calls:
          - tool: edit_file
            arguments:
              path: price.mjs
              old_text: sum * (1 - percentOff / 100)
              new_text: Math.round(sum * (1 - percentOff / 100))
          - {tool: git_commit, arguments: {message: Round a discounted total to whole cents}}
          - {tool: git_push, arguments: {branch: dept/discount}}
      - calls:
          - {
              tool: edit_file,
              arguments: {path: price.mjs, old_text: total(prices), new_text: "total(prices, percentOff = 0)"},
            }
          - {
              tool: edit_file,
              arguments: {path: price.mjs, old_text: return sum;, new_text: return sum * (1 - percentOff / 100);},
            }
          - tool: write_file
            arguments:
              path: discount.test.mjs
              content: |
                import assert from "node:assert/strict";
                import test from "node:test";
                import { total } from "./price.mjs";

                test("takes a discount off", () => assert.equal(total([999], 10), 899));
          - {tool: git_commit, arguments: {message: Take a discount off the total}}
          - {tool: git_push, arguments: {branch: dept/discount}}
    - total() takes a percentage off.
  reviewer:
    - calls: [{tool: run_command, arguments: {command: node --test}}]
    - - when: fail 0
        calls: [{tool: open_pull_request, arguments: {branch: dept/discount, title: Take a discount off the total}}]
      - when: "899.1"
        text: '{"approved": false, "notes": "Its test fails: 10% off 999 cents gives 899.1. Round to whole cents."}'
    - '{"approved": true, "notes": "The tests pass, and a pull request is open."}'
  deployer:
    - calls: [{tool: deploy, arguments: {branch: dept/discount}}]
    - The discount is reviewed, has a pull request, and is on staging.
