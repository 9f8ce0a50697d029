"""The preview page, and the loopback web server that the lab's pages share."""
