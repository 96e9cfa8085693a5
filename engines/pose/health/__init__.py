"""Whether a camera can see, and whether it still hangs where it did."""
