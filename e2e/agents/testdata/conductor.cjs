// Drives the server that the arguments name with the official MCP client, and prints what it saw.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main([command, ...args]) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  const call = async (name, input, options) => {
    const result = await client.callTool({ name, arguments: input }, undefined, options);
    return JSON.parse(result.content[0].text);
  };
  const seen = { server: client.getServerVersion().name };
  seen.tools = (await client.listTools()).tools.map((tool) => tool.name).sort();

  // With no room a call can only wait. Its first sign of life is the cue to cancel it.
  seen.closed = await call("set_dispatch_cap", { cap: 0 });
  const abort = new AbortController();
  const options = { signal: abort.signal, onprogress: () => abort.abort() };
  seen.cancelled = await call("whats_next", { wait_ms: 600000 }, options).catch(() => abort.signal.aborted);
  // The server takes a moment to wind a cancelled call up.
  while ((await call("whats_next", { wait_ms: 0 })).error?.includes("still waiting"));

  await call("set_dispatch_cap", { cap: 2 });
  const { orders, free } = await call("whats_next", {});
  const [workflow, run] = orders[0].order.split("/");
  Object.assign(seen, { free, fields: Object.keys(orders[0]) });
  const { outcome, closed } = await call("submit", { workflow, run, path: "essay", value: '```json\n{"text": "Tides."}\n```' });
  seen.submitted = { outcome, closed };
  seen.after = await call("whats_next", { wait_ms: 0 });
  await client.close();
  console.log(JSON.stringify(seen));
}

main(process.argv.slice(2));
