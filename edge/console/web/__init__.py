"""The HTTP server, with its authentication and its checks of requests."""
