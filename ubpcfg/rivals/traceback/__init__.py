"""The traceback method: later utterances derived from the strings and frames of earlier ones."""
