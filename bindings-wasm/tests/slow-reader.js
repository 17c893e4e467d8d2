// Reads a body of no stated length that is cut while its reader is busy. Prints how that ended.

import { createServer } from "node:net";
import { createFetch } from "relance";

const HEAD = 'HTTP/1.1 200 OK\r\netag: "1"\r\ntransfer-encoding: chunked\r\n\r\n';
const server = createServer((socket) =>
  socket.once("data", () => {
    socket.write(`${HEAD}5\r\nhello\r\n`);
    setTimeout(() => socket.write("5\r\nagain\r\n"), 25);
    setTimeout(() => socket.end(), 50);
  }),
);
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const fetch = createFetch({ resume: true, attempts: 1 });
try {
  const response = await fetch(`http://127.0.0.1:${server.address().port}`);
  await new Promise((done) => setTimeout(done, 200));
  await response.text();
  console.log("whole");
} catch {
  console.log("failed");
}
server.close();
