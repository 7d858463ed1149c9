// Scans pages through an official MCP client, and prints the results.
// Usage: node clients.mjs stateless|handshake '["program","argument"]' URL...

const [era, command, ...urls] = process.argv.slice(2);
const stateless = era === "stateless";
const { Client } = await import(stateless ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client");
const { StdioClientTransport } = await import(
  stateless ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js"
);

const [program, ...args] = JSON.parse(command);
const options = stateless ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
const client = new Client({ name: "e2e", version: "1" }, options);
await client.connect(new StdioClientTransport({ command: program, args, env: process.env }));

let progress = 0;
async function call(name, given) {
  const request = { name, arguments: given };
  const listen = { onprogress: () => progress++ };
  const reply = await (stateless ? client.callTool(request, listen) : client.callTool(request, undefined, listen));
  const result = JSON.parse(reply.content[0].text);
  return result.status === "running" ? call("wait_for", { job: result.job }) : { ...result, isError: reply.isError };
}

const { tools } = await client.listTools();
const scans = [];
for (const url of urls) scans.push(await call("scan_page", { url, markdown: "beside" }));
const refused = await call("scan_page", { url: urls[0], format: "gif" });
console.log(JSON.stringify({ server: client.getServerVersion(), tools, scans, refused, progress }));
await client.close();
