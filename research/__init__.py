"""The bundled models' recipes, and the scripts behind the manual's figures. Not in the wheel."""
