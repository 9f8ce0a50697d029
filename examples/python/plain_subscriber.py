"""Print the head's turn and the jaw, with only pyzmq and msgpack: python plain_subscriber.py [ENDPOINT]"""

import sys

import msgpack
import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.conflate = True  # if we fall behind, skip to the newest frame
socket.subscribe(b"")
socket.connect(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5570")

while True:
    message = msgpack.unpackb(socket.recv())
    for face in message["faces"]:
        yaw, jaw = face["pose"]["yaw"], face["expression"]["jawOpen"]
        print(f"frame {message['frame']}: yaw {yaw:.1f}, jawOpen {jaw:.2f}", flush=True)
