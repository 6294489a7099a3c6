// Preloaded into Gemini CLI. It keeps the program on the test's own server, and notes any try to leave it.
const { appendFileSync } = require("node:fs");
const { Socket } = require("node:net");

const { host: allowed } = new URL(process.env.GOOGLE_GEMINI_BASE_URL);
const { connect } = Socket.prototype;

Socket.prototype.connect = function (...args) {
  const [{ host, port }] = args.flat();
  if (`${host}:${port}` === allowed) return connect.apply(this, args);
  appendFileSync(process.env.DIALED_ELSEWHERE, `${host}:${port}\n`);
  throw new Error("Only the test's server may be dialed");
};
