// An MCP server with a paged list, names and schemas that providers reject, and a tool that crashes it.
const tool = (name, inputSchema = {}, annotations) => ({ name, inputSchema, annotations });
const union = {
  $schema: "http://json-schema.org/draft-07/schema#",
  oneOf: [
    { properties: { kind: { const: "a" }, list: { type: "array", nullable: true, "x-order": 1, required: true } }, required: ["kind"] },
    { properties: { kind: { const: "b", type: "any" } } },
  ],
};
const pages = [
  [tool("union", union, { readOnlyHint: true }), tool("files.read"), tool("files_read"), tool("crash")],
  [tool("x".repeat(100) + "1"), tool("x".repeat(100) + "2"), tool("検索"), tool("取得"), tool("hang"), tool("cancelled")],
];
const send = (id, result) => console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
const say = (id, text) => send(id, { content: [{ type: "text", text }] });
let cancel;
const cancelled = new Promise((resolve) => (cancel = resolve));

console.log("a banner that is not JSON");
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") {
    send(id, { protocolVersion: "2024-11-05", capabilities: { tools: {} }, serverInfo: { name: "awkward", version: "1" } });
  } else if (method === "tools/list") {
    send(id, params?.cursor ? { tools: pages[1] } : { tools: pages[0], nextCursor: "more" });
  } else if (method === "notifications/cancelled") {
    cancel();
  } else if (method === "tools/call" && params.name === "crash") {
    console.error("out of memory");
    process.exit(3);
  } else if (method === "tools/call" && params.name === "cancelled") {
    cancelled.then(() => say(id, "yes"));
  } else if (method === "tools/call" && params.name !== "hang") {
    say(id, params.name);
  }
});
