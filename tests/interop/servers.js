// GraphQL Yoga with graphql-ws and its predecessor, ws and Socket.IO on one loopback port.
import { createServer } from "node:http";
import { execute, subscribe } from "graphql";
import { useServer } from "graphql-ws/use/ws";
import { createSchema, createYoga } from "graphql-yoga";
import { Server } from "socket.io";
import { SubscriptionServer } from "subscriptions-transport-ws";
import { WebSocketServer } from "ws";

const schema = createSchema({
  typeDefs: `
    type Query { hello(name: String!): String }
    type Mutation { add(a: Int!, b: Int!): Int }
    type Subscription { countdown(from: Int!): Int }`,
  resolvers: {
    Query: { hello: (_, { name }) => `Hello, ${name}` },
    Mutation: { add: (_, { a, b }) => a + b },
    Subscription: {
      countdown: {
        async *subscribe(_, { from }) {
          for (let left = from; left > 0; left--) yield { countdown: left };
        },
      },
    },
  },
});
const http = createServer(createYoga({ schema, logging: false }));

const sockets = {
  "/graphql": new WebSocketServer({ noServer: true }),
  "/older": new WebSocketServer({ noServer: true }),
  "/echo": new WebSocketServer({ noServer: true }),
};
useServer({ schema, onConnect: (context) => context.connectionParams?.authorization === "Bearer open" }, sockets["/graphql"]);
SubscriptionServer.create({ schema, execute, subscribe }, sockets["/older"]);
sockets["/echo"].on("connection", (socket) => {
  socket.ping();
  socket.once("pong", () => socket.send(Buffer.from([0xff, 0x00])));
  socket.on("message", (message) => socket.send(`${socket.protocol}: ${message}`));
});
http.on("upgrade", (request, socket, head) => {
  const server = sockets[request.url];
  server?.handleUpgrade(request, socket, head, (opened) => server.emit("connection", opened, request));
});

const ward = new Server(http, { pingInterval: 100, pingTimeout: 500, destroyUpgrade: false }).of("/ward");
ward.use((socket, next) => next(socket.handshake.auth.token === "open" ? undefined : new Error("no entry")));
ward.on("connection", (socket) => {
  socket.on("add", (a, b, acknowledge) => acknowledge(a + b));
  socket.on("remind", () => setTimeout(() => socket.emit("reminder", { file: Buffer.from("note") }), 1000));
});

http.listen(Number(process.argv[2]), "127.0.0.1");
