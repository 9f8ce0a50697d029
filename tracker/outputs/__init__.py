"""Avatar protocols: a pure encoder for each, and the sender that they share."""
