import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/**
 * Starts a fault-injecting proxy to a loopback port. `disconnect()` resets existing and new connections, `stall()`
 * keeps them open without forwarding, and `restore()` ends either state. `rewriteUrl(url)` returns `url` with the
 * proxy's port. `targetPort` may be a function, for a server that needs the proxy's port before it starts.
 * `shouldDisconnect(chunk)` closes a connection right after forwarding `chunk`.
 */
export async function startTcpProxy(targetPort, { shouldDisconnect = () => false } = {}) {
  const sockets = new Set();
  let state = 'open';
  const destroySockets = () => {
    for (const socket of sockets) socket.destroy();
  };
  const relay = (from, to) => {
    sockets.add(from);
    from.on('data', (chunk) => {
      if (state === 'open') to.write(chunk);
      if (shouldDisconnect(chunk)) from.destroy();
    });
    from.on('error', () => to.destroy());
    from.on('close', () => {
      sockets.delete(from);
      to.end();
    });
  };
  const listener = createServer({ noDelay: true }, (client) => {
    if (state === 'disconnected') return client.resetAndDestroy();
    const port = typeof targetPort === 'function' ? targetPort() : targetPort;
    const target = connect({ port, host: '127.0.0.1', noDelay: true });
    relay(client, target);
    relay(target, client);
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  return {
    port,
    rewriteUrl: (url) => Object.assign(new URL(url), { port }).href,
    disconnect() {
      state = 'disconnected';
      destroySockets();
    },
    /** Closes the client sockets without notifying the server, as a restarting router does. */
    dropClients() {
      for (const socket of sockets) {
        if (socket.localPort === port) socket.removeAllListeners('close').destroy();
      }
    },
    stall() {
      state = 'stalled';
    },
    restore() {
      // A stalled connection has lost bytes, so it cannot be resumed.
      if (state === 'stalled') destroySockets();
      state = 'open';
    },
    async close() {
      destroySockets();
      await once(listener.close(), 'close');
    },
  };
}
