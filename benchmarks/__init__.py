"""Speed measurements, each a ratio to a peer measured in the same run."""
