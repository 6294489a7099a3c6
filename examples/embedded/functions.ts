// The shop's own code. Each export is a tool of team/agents/orders.yaml.
import { type ToolCall, ToolError, type ToolFunction } from "dept-agents";

const ORDERS = [
  { id: "1041", user: "ann", item: "teapot", paid: 40, refunded: 0, status: "delivered" },
  { id: "1042", user: "ann", item: "two cups", paid: 18, refunded: 0, status: "shipped", parcel: "PX-77" },
  { id: "1043", user: "ann", item: "tea tray", paid: 25, refunded: 0, status: "packing" },
  { id: "2001", user: "bob", item: "kettle", paid: 60, refunded: 0, status: "packing" },
];

// `vars.user` comes from the app, so no model can reach another customer's orders.
const listOwn = ({ vars }: ToolCall) => ORDERS.filter(({ user }) => user === vars.user);

function findOrder(id: unknown, call: ToolCall) {
  const order = listOwn(call).find((one) => one.id === id);
  if (!order) throw new ToolError(`This customer has no order ${id}.`);
  return order;
}

export const list_orders: ToolFunction = (_args, call) => listOwn(call);

export const cancel_order: ToolFunction = ({ order_id }, call) => {
  const order = findOrder(order_id, call);
  if (order.status !== "packing") throw new ToolError(`It is too late: the order is ${order.status}.`);
  return Object.assign(order, { status: "canceled", refunded: order.paid });
};

export const refund: ToolFunction = ({ order_id, amount }, call) => {
  const order = findOrder(order_id, call);
  const refunded = order.refunded + Number(amount);
  if (refunded > order.paid) throw new ToolError(`Only $${order.paid - order.refunded} is left to refund.`);
  return Object.assign(order, { refunded });
};
