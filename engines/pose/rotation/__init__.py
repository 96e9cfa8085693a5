"""A camera on its side or upside down: turning its frames, and noticing that they need it.

A rotation is the degrees clockwise that turn a picture upright: 0, 90, 180 or 270.
"""
