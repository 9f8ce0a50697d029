"""The vision stages: functions of arrays that know nothing of sockets, clocks or cameras."""
