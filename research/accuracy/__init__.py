"""How the action models are trained and scored."""
