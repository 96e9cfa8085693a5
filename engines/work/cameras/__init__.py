"""The work that cameras show beside the joints: hands in the pictures, arms alone, and items."""
