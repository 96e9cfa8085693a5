"""What the inference node runs: cameras, stations and the action model."""
