"""A packet-level wireless simulator."""
