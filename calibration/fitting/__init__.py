"""What `edge calibrate` fits: a camera's mounting to the floor, and a bin to a held hand."""
