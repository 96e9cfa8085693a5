"""From the model's scores to the boundaries between actions."""
