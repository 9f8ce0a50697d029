"""Print the head's turn and the jaw, with Facewire's own client: python subscriber.py [ENDPOINT]"""

import sys

from tracker import subscribe

for result in subscribe(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5570"):
    for face in result.faces:
        print(f"frame {result.frame}: yaw {face.pose.yaw:.1f}, jawOpen {face.expression['jawOpen']:.2f}", flush=True)
