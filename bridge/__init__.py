"""The step records, their wire format, and the ZeroMQ server and client."""
