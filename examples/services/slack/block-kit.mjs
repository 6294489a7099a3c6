// The limits of Block Kit, for the blocks that Dept and the examples use. Any other block is refused.

/** Slack documents no such total, but refuses a message from about here on. */
export const MAX_BLOCKS_LENGTH = 13_000;

class Checker {
  faults = [];

  require(holds, fault, path) {
    if (!holds) this.faults.push(`[ERROR] ${fault} [json-pointer:${path}]`);
  }

  string(value, max, path, isOptional = false) {
    if (value === undefined && isOptional) return;
    this.require(typeof value === "string" && value.length > 0, "must be more than 0 characters", path);
    this.require(!(value?.length > max), `must be less than ${max + 1} characters`, path);
  }

  text(object, max, path, types = ["plain_text"]) {
    this.require(types.includes(object?.type), "must be a valid enum value", `${path}/type`);
    this.string(object?.text, max, `${path}/text`);
  }

  list(items, max, path, checkItem) {
    this.require(Array.isArray(items) && items.length > 0, "must provide at least 1 items", path);
    this.require(!(items?.length > max), `no more than ${max} items allowed`, path);
    for (const [at, item] of (Array.isArray(items) ? items : []).entries()) checkItem(item, `${path}/${at}`);
  }

  unique(items, key, path) {
    const ids = (Array.isArray(items) ? items : []).map((item) => item[key]).filter(Boolean);
    this.require(new Set(ids).size === ids.length, `${key} already exists`, path);
  }

  element(element, path, types) {
    this.require(types.includes(element?.type), `unsupported element: ${element?.type}`, `${path}/type`);
    this.string(element?.action_id, 255, `${path}/action_id`, true);
    if (element?.type === "button") {
      this.text(element.text, 75, `${path}/text`);
      this.string(element.value, 2000, `${path}/value`, true);
      this.string(element.url, 3000, `${path}/url`, true);
      this.require([undefined, "primary", "danger"].includes(element.style), "must be a valid enum value", path);
    } else if (element?.type === "plain_text_input") {
      this.require(!(element.initial_value?.length > 3000), "must be less than 3001 characters", path);
    } else if (element?.type === "static_select") {
      this.list(element.options, 100, `${path}/options`, (option, at) => {
        this.text(option.text, 75, `${at}/text`);
        this.string(option.value, 150, `${at}/value`);
      });
    }
  }

  richText(part, path) {
    if (part.type === "rich_text_list") {
      this.require(["bullet", "ordered"].includes(part.style), "must be a valid enum value", `${path}/style`);
      return this.list(part.elements, Infinity, `${path}/elements`, (item, at) => this.richText(item, at));
    }
    this.require(/^rich_text_(section|preformatted|quote)$/.test(part.type), "unsupported type", `${path}/type`);
    this.list(part.elements, Infinity, `${path}/elements`, (element, at) => {
      const key = { text: "text", link: "url", user: "user_id", broadcast: "range" }[element.type];
      this.string(element[key], Infinity, `${at}/${key ?? "type"}`);
    });
  }

  block(block, path) {
    const anyText = ["plain_text", "mrkdwn"];
    const each = (max, check) => this.list(block.elements, max, `${path}/elements`, check);
    this.string(block.block_id, 255, `${path}/block_id`, true);
    switch (block.type) {
      case "divider":
        return;
      case "header":
        return this.text(block.text, 150, `${path}/text`);
      case "section":
        return this.text(block.text, 3000, `${path}/text`, anyText);
      case "context":
        return each(10, (element, at) => this.text(element, 3000, at, anyText));
      case "rich_text":
        return each(Infinity, (part, at) => this.richText(part, at));
      case "actions":
        this.unique(block.elements, "action_id", path);
        return each(25, (element, at) => this.element(element, at, ["button"]));
      case "input":
        this.text(block.label, 2000, `${path}/label`);
        if (block.hint) this.text(block.hint, 2000, `${path}/hint`);
        return this.element(block.element, `${path}/element`, ["plain_text_input", "static_select"]);
      default:
        return this.require(false, `unsupported type: ${block.type}`, `${path}/type`);
    }
  }

  blocks(blocks, max, path) {
    this.list(blocks, max, path, (block, at) => this.block(block, at));
    this.unique(blocks, "block_id", path);
  }
}

export function findMessageFaults(blocks) {
  const check = new Checker();
  check.blocks(blocks, 50, "/blocks");
  return check.faults;
}

export function findViewFaults(view) {
  const check = new Checker();
  check.require(view?.type === "modal", "must be a valid enum value", "/view/type");
  check.text(view?.title, 24, "/view/title");
  if (view?.close) check.text(view.close, 24, "/view/close");
  if (view?.submit || view?.blocks?.some(({ type }) => type === "input")) check.text(view.submit, 24, "/view/submit");
  check.string(view?.private_metadata, 3000, "/view/private_metadata", true);
  check.string(view?.callback_id, 255, "/view/callback_id", true);
  check.blocks(view?.blocks, 100, "/view/blocks");
  return check.faults;
}
