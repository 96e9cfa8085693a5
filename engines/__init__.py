"""The models, with no sockets."""

from engines.telemetry import turn_off_telemetry

# Every process of edge, and every program that imports it, gets here before it loads a library.
turn_off_telemetry()
