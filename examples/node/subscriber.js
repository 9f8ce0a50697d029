// Print the head's turn and the jaw: npm ci && node subscriber.js [ENDPOINT]
import { decode } from "@msgpack/msgpack";
import { Subscriber } from "zeromq";

const socket = new Subscriber({ conflate: true }); // if we fall behind, skip to the newest frame
socket.subscribe();
socket.connect(process.argv[2] ?? "tcp://127.0.0.1:5570");

for await (const [bytes] of socket) {
  const { frame, faces } = decode(bytes);
  for (const { pose, expression } of faces) {
    console.log(`frame ${frame}: yaw ${pose.yaw.toFixed(1)}, jawOpen ${expression.jawOpen.toFixed(2)}`);
  }
}
