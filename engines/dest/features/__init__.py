"""From joints to the model's input."""
