"""Groups of children: matched cells, their measures, and growth models."""
