"""The Syntactic Analysis Unit, comprehension and sentence frames."""
