"""The hands and items that a station's cameras see, as those of the station's people."""
