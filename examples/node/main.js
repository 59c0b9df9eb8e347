// Streams a text file to goalsum serve and prints each sentence's goals, and then those of any
// further arguments, each scored alone. GOALSUM_KEY is sent if it is set.
//
//   npm install
//   node main.js 127.0.0.1:50051 ../report.txt "We built wells for 40 villages."

import { open } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";

const [server, path, ...texts] = process.argv.slice(2);
if (!path) throw new Error("usage: node main.js SERVER FILE [TEXT...]");

const proto = fileURLToPath(new URL("../../proto/goalsum/v1/summarizer.proto", import.meta.url));
const definition = await loader.load(proto, { longs: Number, defaults: true });
const { Summarizer } = grpc.loadPackageDefinition(definition).goalsum.v1;
const client = new Summarizer(server, grpc.credentials.createInsecure());
const metadata = new grpc.Metadata();
if (process.env.GOALSUM_KEY) metadata.set("authorization", `Bearer ${process.env.GOALSUM_KEY}`);

const print = (goals, text) => console.log(`[${goals.join(" ")}] ${text}`);

// The pieces may be cut between any two characters; the server finds the sentences. They are sent
// while the scores are read, since a client that only sends would stall.
const pieces = (await open(path)).createReadStream({ encoding: "utf8" });
const stream = client.score(metadata);
pieces.map((text) => ({ text })).pipe(stream);
let totals;
for await (const response of stream) {
  for (const sentence of response.sentences) print(sentence.goals, sentence.text);
  totals = response.totals;
}
if (!totals) throw new Error("the stream ended before its totals");

const { results } = await promisify(client.classify).call(client, { texts }, metadata);
for (const result of results) print(result.goals, texts[result.index]);
client.close();
