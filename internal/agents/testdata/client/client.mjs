// Calls Stoker's tools with both generations of the official TypeScript client, which check each result against its schema.
// It takes the address, the token and the calls as JSON, and prints what each client got.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as FirstClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as FirstTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [address, token, calls] = process.argv.slice(2);
const options = { requestInit: { headers: { Authorization: `Bearer ${token}` } } };
const got = [];
for (const [SomeClient, SomeTransport] of [[Client, StreamableHTTPClientTransport], [FirstClient, FirstTransport]]) {
  const client = new SomeClient({ name: "test", version: "1" });
  await client.connect(new SomeTransport(new URL(address), options));
  const { tools } = await client.listTools();
  const results = [];
  for (const call of JSON.parse(calls)) {
    results.push(await client.callTool(call));
  }
  got.push({ tools: tools.length, results });
  await client.close();
}
console.log(JSON.stringify(got));
