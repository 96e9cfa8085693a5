"""BlazePose, which finds joints in colour images."""
