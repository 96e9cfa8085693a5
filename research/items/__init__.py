"""The figures and the recipes of the item detector."""
