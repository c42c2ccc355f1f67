"""Questions about a run: its signs, slots, categories and analyses. No answer depends on category labels."""
