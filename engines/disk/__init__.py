"""Files on this machine: atomic and private writes, the cache and downloads."""
