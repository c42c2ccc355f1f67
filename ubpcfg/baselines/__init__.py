"""The models that a usage-based grammar is compared with: an n-gram and a fully abstract PCFG."""
