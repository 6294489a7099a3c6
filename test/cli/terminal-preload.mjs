// Makes a command's pipes pass for a terminal, so that `npm test` needs no pty. test/full has a real one.
import { WriteStream } from "node:tty";

const { getColorDepth } = WriteStream.prototype;
const size = { columns: Number(process.env.COLUMNS), rows: Number(process.env.LINES) };
for (const stream of [process.stdout, process.stderr]) Object.assign(stream, { isTTY: true, getColorDepth, ...size });
if (process.env.KEYBOARD) {
  const { stdin } = process;
  Object.assign(stdin, { isTTY: true, setRawMode: () => stdin });
  // A paused terminal lets its process end, and a paused pipe may not.
  stdin.on("pause", () => stdin.unref()).on("resume", () => stdin.readableFlowing && stdin.ref());
}
