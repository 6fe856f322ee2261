"""The evidence bundle: a BagIt bag in a reproducible ZIP."""
