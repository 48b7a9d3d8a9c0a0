// The floor for fan-out: `ws` alone, sending a POST's body to every socket.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';

const server = createServer(async (request, response) => {
  const message = await text(request);
  if (message) for (const socket of sockets.clients) socket.send(message);
  response.end('{}');
});
const sockets = new WebSocketServer({ server });
server.listen(Number(process.env.PORT), '127.0.0.1');
