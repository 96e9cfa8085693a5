"""The last few seconds of a camera, as small aligned images that can be compared."""
