"""The run file, its migrations, and the locks and temporary files that keep it safe."""
