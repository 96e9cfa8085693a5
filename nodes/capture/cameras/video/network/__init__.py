"""What FFmpeg cannot do for a network camera: certificates for HLS, and newer digests."""
