"""The Python API. `edge` exports its names, and imports each module when it is first used."""
