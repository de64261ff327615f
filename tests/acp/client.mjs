// An editor made of the protocol's TypeScript SDK. It takes orders on stdin and reports on stdout, as JSON Lines.
import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { PassThrough, Readable, Writable } from "node:stream";
import { pathToFileURL } from "node:url";

const [sdk, program, ...words] = process.argv.slice(2);
const acp = await import(pathToFileURL(sdk));
const agent = spawn(program, words, { stdio: ["pipe", "pipe", "inherit"] });
const report = (value) => console.log(JSON.stringify(value));
const unsaved = new Map();
let answer;
let typedOnWrite = {}; // what the user types as the next file is written

agent.on("exit", (status) => (process.exitCode = status ?? 1));
createInterface({ input: agent.stdout }).on("line", (line) => report({ received: JSON.parse(line) }));
const stream = acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout.pipe(new PassThrough())));

await acp
  .client({ name: "test-editor" })
  .onNotification("session/update", () => {})
  .onRequest("fs/read_text_file", ({ params }) => ({
    content: unsaved.get(params.path) ?? readFileSync(params.path, "utf8"),
  }))
  .onRequest("fs/write_text_file", ({ params }) => {
    unsaved.delete(params.path);
    writeFileSync(params.path, params.content);
    for (const [path, text] of Object.entries(typedOnWrite)) unsaved.set(path, text);
    typedOnWrite = {};
    return {};
  })
  .onRequest("session/request_permission", ({ params }) => {
    report({ asked: params });
    return new Promise((resolve) => (answer = resolve));
  })
  .connectWith(stream, async (connection) => {
    for await (const line of createInterface({ input: process.stdin })) {
      const order = JSON.parse(line);
      if (order.type) unsaved.set(order.type, order.text);
      if (order.onWrite) typedOnWrite = order.onWrite;
      if (order.outcome) answer({ outcome: order.outcome });
      if (order.notify) await connection.notify(order.notify, order.params);
      if (order.request) {
        connection.request(order.request, order.params).then(
          (result) => report({ result }),
          (error) => report({ error: error.message }),
        );
      }
    }
  });
agent.stdin.end();
