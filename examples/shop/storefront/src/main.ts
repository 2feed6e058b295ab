import { tracing } from "./tracing.js";

import type { AddressInfo } from "node:net";

import { app } from "./app.js";
import { closeEvents, connectEvents } from "./events.js";

async function main(): Promise<void> {
  await connectEvents(process.env.NATS_URL ?? "nats://127.0.0.1:4222");

  const server = app.listen(Number(process.env.PORT ?? 8080), process.env.HOST ?? "127.0.0.1", (error) => {
    if (error) throw error;
    const { address, port } = server.address() as AddressInfo;
    console.log(`listening on ${address}:${port}`);
  });

  process.once("SIGTERM", () => {
    server.close(async () => {
      await closeEvents();
      await tracing.shutdown();
    });
  });
}

void main();
