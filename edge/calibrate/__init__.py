"""What `edge calibrate` finds: a camera's mounting, a station's sensors or a bin's place."""
